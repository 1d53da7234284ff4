#include "preload/workers/backoff.h"

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "common/units.h"

/*
 * Spinning and yielding last far longer than the 40 us between two chunks, so that no worker is
 * asleep when the next chunk comes.
 */
#define SPIN_ROUNDS 2000
#define YIELD_ROUNDS 500
#define NAP_NS (100 * NS_PER_US)

static void cpu_relax(void)
{
#ifdef __aarch64__
    __asm__ volatile("isb"); /* `yield` takes no time on a core that has one thread */
#else
    __builtin_ia32_pause();
#endif
}

void backoff_wait(struct backoff *backoff)
{
    if (backoff->rounds < SPIN_ROUNDS)
        cpu_relax();
    else if (backoff->rounds < SPIN_ROUNDS + YIELD_ROUNDS)
        syscall(SYS_sched_yield);
    else
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NS}, NULL);
    backoff->rounds++;
}

bool backoff_has_slept(const struct backoff *backoff, int64_t ns)
{
    return backoff->rounds >= SPIN_ROUNDS + YIELD_ROUNDS + ns / NAP_NS;
}
