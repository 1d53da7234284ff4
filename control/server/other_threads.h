/*
 * Stops a rank's threads, all but the driver's, for as long as the driver copies. The lock does not
 * keep them all out of libcuda (docs/driver.md, "JAX").
 *
 * A thread that was about to enter libcuda does so after the checkpoint instead, and faults. So
 * this is only for a rank whose preload holds such a thread.
 */
#pragma once

#include <sys/types.h>

/*
 * Returns the process that holds them, for other_threads_release(). They go on when it ends, as it
 * does with its parent. Threads that we have no right to trace keep running.
 */
pid_t other_threads_stop(pid_t pid);

void other_threads_release(pid_t holder);
