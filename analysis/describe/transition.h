/* What every view says of a transition. Text from the trace is not escaped. */
#pragma once

#include "analysis/describe/describe.h"

/* pid 1475 (python3), or "a server" where even the pid is unknown. */
struct short_text describe_server(const struct transition *transition);

/* What a sum of stages moved, and how fast; empty if nothing. */
struct short_text describe_stage(const struct transition *transition, const struct stage *sum);

/* What follows its time: " to the first answer", or "". */
const char *describe_until(const struct transition *transition);

/* "failed in gpu_restore"; empty if it went well. */
struct short_text describe_stop(const struct transition *transition);
