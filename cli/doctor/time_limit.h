/* Even a look at /proc can wait for good, when the process is stuck in the kernel. */
#pragma once

#include <stdbool.h>

/* Runs a check in a child process. False if that crashed, or had to be killed. */
bool run_with_time_limit(void (*check)(void), unsigned seconds);
