/* Whether a sink fits under the process's limits, beside what the driver may need for itself. */
#pragma once

#include <stdbool.h>

bool room_for_fds(int count);

/* Under RLIMIT_AS and RLIMIT_DATA. */
bool room_for_lttng_memory(void);
