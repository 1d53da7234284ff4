/* Telling whoever started `run` that the server is ready: by --ready-file, and to systemd. */
#pragma once

#include "control/run/run.h"

/* `line` says how it was started. It becomes the file's content, and the unit's status. */
void announce(const struct run_options *options, const char *line);

/* Removes the file. */
void announce_withdraw(const struct run_options *options);
