/* The caller's part in `ckscope probe --cold-start`. */
#pragma once

#include "probe/plan.h"

/*
 * Starts a server of the plan's ranks, and has the program `ckscope` snapshot it into `folder` and
 * restore it. Then the count must go on, and every byte be intact. `options` names the target.
 */
bool cold_start_run(const struct plan *plan, const struct plan_options *options,
                    const char *ckscope, const char *folder, GError **error);
