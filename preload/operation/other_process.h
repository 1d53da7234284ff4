/* What a caller can read of its target in /proc. */
#pragma once

#include "tracepoints/events.h"

/* By a signal. One that CRIU or a debugger holds is not. */
bool other_process_is_stopped(int32_t pid);

/* How it is ending, which the kernel tells only until its parent has reaped it. */
bool other_process_read_exit(int32_t pid, struct event_exit *end);
