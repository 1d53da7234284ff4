/*
 * A late thread is still inside libcuda when a checkpoint begins, although the process is locked.
 * It faults on memory that the checkpoint takes away and the restore brings back. CRIU keeps it
 * alive by stopping every thread. We stop only the one that faults, so a suspended server still
 * answers (docs/driver.md, "JAX").
 */
#pragma once

/* Call this once the hooks are in. It tells the commands that late threads will be held. */
void late_threads_offer(void);

/*
 * From now on, a thread that faults inside libcuda waits. Any other SIGSEGV gives the server its
 * own action back, and goes there. Call this on the driver's thread, which never waits.
 */
void late_threads_hold(void);

/* Each waiting thread repeats its access. If that faults again, the fault is the server's. */
void late_threads_release(void);
