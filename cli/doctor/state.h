#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Asks a process that has the driver's thread, or the stand-in's, for its checkpoint state. */
void check_state(pid_t pid, bool replayed);
