/*
 * Stops a rank's other threads for as long as the driver copies, since the lock does not keep them
 * all out of libcuda (docs/driver.md, "JAX"). The first thread runs on: another would take its
 * signals, and Python, for one, would then never call its handlers.
 *
 * A thread that was about to enter libcuda does so after the checkpoint instead, and faults. So
 * this is only for a rank whose preload holds such a thread.
 */
#pragma once

#include <sys/types.h>

/*
 * Returns the process that holds them, or -1, for other_threads_release(). They go on when it ends,
 * as it does with its parent. Threads that we have no right to trace keep running.
 */
pid_t other_threads_stop(pid_t pid);

void other_threads_release(pid_t holder);
