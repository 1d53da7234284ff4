/* A block's entry in the index. These functions run on workers too. */
#pragma once

#include "common/store/format.h"
#include "preload/copy/transfer.h"

#define ZERO_BLOCK ((struct store_hash){0, 0})

static inline bool block_is_zero(struct store_hash hash)
{
    return store_hash_equal(hash, ZERO_BLOCK);
}

static inline struct store_hash block_hash(const char *block)
{
    return bytes_are_zero(block, STORE_BLOCK) ? ZERO_BLOCK : store_hash_of(block, STORE_BLOCK);
}

static inline bool block_matches(const char *block, struct store_hash hash)
{
    return store_hash_equal(store_hash_of(block, STORE_BLOCK), hash);
}
