/* Work that is shared among all the cores that this process may use. */
#pragma once

#include <stddef.h>

#include "common/units.h"

#define PARALLEL_BUFFER_SIZE (512 * KIB) /* small enough to stay in a core's own cache */

/* `buffer` is the calling thread's own, and aligned for direct I/O. */
typedef void parallel_task(size_t number, void *buffer, void *data);

/* Runs `work` on so many threads at once, the caller's among them. It may get fewer. */
void parallel_threads(size_t threads, void *work(void *data), void *data);

/* Runs the task for each number below `count`, and returns when all have ended. */
void parallel_run(size_t count, parallel_task *task, void *data);
