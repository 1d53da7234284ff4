/* XXH3-128, in the widest instructions that the processor has. Each gives the same hash. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct store_hash {
    uint64_t low;
    uint64_t high;
};

struct store_hash store_hash_of(const void *bytes, size_t size);

static inline bool store_hash_equal(struct store_hash a, struct store_hash b)
{
    return a.low == b.low && a.high == b.high;
}

/* hash_variant.c, as compiled for each. */
typedef struct store_hash store_hash_function(const void *bytes, size_t size);
store_hash_function store_hash_baseline, store_hash_avx2, store_hash_avx512f;
