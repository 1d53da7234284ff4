#pragma once

#include "control/run/run.h"

/*
 * Starts the command as the init's child, with the caller's signals and limits, and makes it the
 * run's server. A command that cannot be run ends as under a shell.
 */
bool launch(const struct run *run, char **environment, const int streams[3], GError **error);
