#include "preload/workers/thread.h"

#include <linux/futex.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/clock.h"

#define STACK_SIZE (64 * KIB)

/* A debugger that has not reaped the thread must not hold up the reply for good. */
#define LONGEST_EXIT_NS (200 * NS_PER_MS)

/*
 * The flags of pthread_create but for the TLS, so that sandboxes which allow threads allow these.
 */
#define THREAD_FLAGS                                                                               \
    (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM |            \
     CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID)

static int run(void *context)
{
    const struct thread *thread = context;
    syscall(SYS_prctl, PR_SET_NAME, THREAD_NAME, 0L, 0L, 0L);
    thread->routine(thread->argument);
    return 0;
}

/* Makes the system call itself, because libc keeps two signals of its own from being blocked. */
static uint64_t set_blocked_signals(uint64_t blocked)
{
    uint64_t before = 0;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &blocked, &before, sizeof blocked);
    return before;
}

bool thread_start(struct thread *thread, void (*routine)(void *), void *argument,
                  const cpu_set_t *cpus)
{
    char *stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED)
        return false;
    *thread = (struct thread){.routine = routine, .argument = argument, .stack = stack};

    uint64_t blocked = set_blocked_signals(UINT64_MAX);
    thread->tid = clone(run, stack + STACK_SIZE, THREAD_FLAGS, thread, &thread->running, NULL,
                        &thread->running);
    set_blocked_signals(blocked);

    if (thread->tid < 0)
        munmap(stack, STACK_SIZE);
    else if (cpus)
        sched_setaffinity(thread->tid, sizeof *cpus, cpus);
    return thread->tid > 0;
}

void thread_join(struct thread *thread)
{
    while (__atomic_load_n(&thread->running, __ATOMIC_ACQUIRE))
        syscall(SYS_futex, &thread->running, FUTEX_WAIT, thread->tid, NULL);
    munmap(thread->stack, STACK_SIZE);

    int64_t deadline_ns = monotonic_ns() + LONGEST_EXIT_NS;
    while (syscall(SYS_tgkill, getpid(), thread->tid, 0) == 0 && monotonic_ns() < deadline_ns)
        sched_yield();
}
