/* cmocka, after the headers that it needs, and seeded random numbers for property tests. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#define UNIT_TEST(name) static void name(void **state __attribute__((unused)))

/* qemu-user ignores most of madvise and the limits on memory, and /proc shows the emulator. */
static inline void skip_if_emulated(void)
{
    if (getenv("QEMU_LD_PREFIX"))
        skip();
}

/* SplitMix64. */
static inline uint64_t random_next(uint64_t *seed)
{
    uint64_t bits = *seed += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

static inline size_t random_below(uint64_t *seed, size_t limit)
{
    return random_next(seed) % limit;
}
