/*
 * Puts off SIGINT, SIGTERM and SIGHUP, for work that must be finished or undone. A second Ctrl-C
 * ends the process at once.
 */
#pragma once

#include <stdbool.h>

void interruption_defer(void);
bool interruption_is_pending(void);

/* Ends the deferral. Returns the signal that came meanwhile, or 0. */
int interruption_collect(void);
