/*
 * Keeps a disk busy while CRIU works, by reading into the page cache what the restore needs next:
 * the processes' memory, and then the start of each GPU's store file. The kernel can drop it all
 * again, so it takes no memory from anyone.
 */
#pragma once

#include "control/snapshot/saved.h"

/* NULL where the snapshot is in memory anyway. */
struct read_ahead *read_ahead_start(const struct saved *saved);

/* Call this once the ranks read for themselves. `ahead` may be NULL. */
void read_ahead_stop(struct read_ahead *ahead);
