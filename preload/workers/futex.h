/* Waiting on a word, which needs no lock and leaves errno alone. */
#pragma once

#include <linux/futex.h>
#include <stdatomic.h>

#include "preload/workers/raw_syscall.h"

static inline void sleep_while(atomic_uint *word, unsigned value)
{
    while (*word == value)
        raw_syscall(SYS_futex, (long)word, FUTEX_WAIT_PRIVATE, value, 0);
}

static inline void wake(atomic_uint *word, int sleepers)
{
    raw_syscall(SYS_futex, (long)word, FUTEX_WAKE_PRIVATE, sleepers, 0);
}
