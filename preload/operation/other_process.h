/* What a caller can read of its target in /proc. */
#pragma once

#include "tracepoints/events.h"

/* Whether a signal has stopped the process. Being held by CRIU or a debugger does not count. */
bool other_process_is_stopped(int32_t pid);

/* How the process is ending. The kernel tells that only until the parent has reaped it. */
bool other_process_read_exit(int32_t pid, struct event_exit *end);
