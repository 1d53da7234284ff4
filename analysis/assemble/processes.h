/* Decides which sides belong to one process. `sides` holds struct side *, in order of time. */
#pragma once

#include "analysis/assemble/side.h"

/* Names a pid as this side's process would mean it: on its host and boot, in its namespace. */
char *process_key(const struct side *side, int32_t pid);

/* Sets each side's `process`. */
void processes_identify(struct timeline *timeline, const GPtrArray *sides);

/* Gives each operation that only its caller told of a target, and each one its probe_run. */
void processes_resolve_pids(struct timeline *timeline, const GPtrArray *sides);
