/*
 * The host may cancel a thread anywhere in the driver, also between two of our hooks, where no
 * cleanup handler of ours is on its stack. So a destructor of thread-specific data cleans up.
 */
#pragma once

/* Call early: only a process's first 32 keys need no allocation. */
void thread_end_configure(void (*clean_up)(void));

/* Has `clean_up` run on this thread at its end. */
void thread_end_watch(void);
