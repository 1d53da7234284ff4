#pragma once

#include "control/run/run.h"

/*
 * Brings the server up by the best way that works, and announces it. `death` is the wait status of
 * a starter that did not get that far, or 0. It leaves the process unfit for other work.
 */
void starter_run(const struct run *run, int death);
