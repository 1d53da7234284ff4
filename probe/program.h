/* What the caller and the target share as programs. */
#pragma once

#include "control/driver/driver.h"

/* Parses the options, runs, and returns the exit status. An error is printed as one line. */
int program_main(char **argv, const char *summary, const GOptionEntry *options,
                 bool (*run)(GError **error));

/* A path in the folder that holds this program; for NULL, that folder. */
char *program_neighbour(const char *name);

/* driver_open(), for the real driver or the stand-in beside this program. */
bool program_open_driver(bool stand_in, GError **error);
