/* Sleeping until a process ends, for a loop that checks on the process itself. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/*
 * Returns when the process has ended, when `fd` (unless it is -1) can be read, or at `deadline_ns`
 * of monotonic_ns(). It may return sooner. The result is whether `fd` can be read.
 */
bool sleep_until_end(pid_t pid, int fd, int64_t deadline_ns);
