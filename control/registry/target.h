/* The folder that a pull fills. Any thread may put blocks, in any order. */
#pragma once

#include "control/registry/frame.h"

/* Makes all files, with their sizes and indexes. It keeps what a pull of that `digest` has left. */
struct target *target_open(const char *folder, const struct catalog *catalog, const char *digest,
                           GError **error);

/* Counts the blocks that such a pull has written whole, on all cores. */
void target_resume(struct target *target);

/* The first place of a block that is still missing, or UINT32_MAX. */
uint32_t target_first_need(const struct target *target, uint32_t block);

static inline bool target_needs(const struct target *target, uint32_t block)
{
    return target_first_need(target, block) != UINT32_MAX;
}

/* Writes `count` checked blocks in a row to all their places, as far as they are missing. */
bool target_put(struct target *target, uint32_t first, uint32_t count, struct blocks blocks,
                GError **error);

uint64_t target_data_bytes(const struct target *target);
uint64_t target_missing_bytes(const struct target *target);
