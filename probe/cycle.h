#pragma once

#include "probe/rank.h"

/*
 * Increments each rank's counter, then locks, checkpoints, restores and unlocks all ranks at once,
 * and checks that each counter goes on where it stopped and that every byte is intact.
 */
bool cycle_run(struct rank *ranks, uint32_t count, const struct shape *shape, uint32_t repeat,
               bool is_last, GError **error);
