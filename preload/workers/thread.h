/*
 * A thread that libc does not know of. pthread_create allocates and takes the loader's locks, which
 * a thread that CRIU has frozen may hold; this takes none.
 *
 * It shares its creator's thread-local storage, errno included, and must not touch it. So it may
 * only compute and make system calls: through raw_syscall(), or through syscall() if they cannot
 * fail. It blocks every signal.
 */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <sys/types.h>

#define THREAD_NAME "ckscope-boost"

struct thread {
    void (*routine)(void *argument);
    void *argument;
    void *stack;
    pid_t tid;
    pid_t running; /* the kernel clears it */
};

bool thread_start(struct thread *thread, void (*routine)(void *), void *argument,
                  const cpu_set_t *cpus);

/* Returns when the thread is gone from /proc too, where CRIU would find it. */
void thread_join(struct thread *thread);
