/*
 * The processes' memory, kept beside CRIU's image, which CRIU would read on one thread. In memory/:
 *
 *     runs       four numbers of 64 bits for each run of pages: the pid in the tree's own
 *                namespace, the address, the length, and 1 for shared memory or else 0
 *     N.store    the bytes of all runs, one after another, in files of the store's format that hold
 *                16 MiB each. One thread writes or reads one file, so that none waits for another
 *
 * The pages are written into the mappings that CRIU has made, and so are of the kind that they
 * were. Blocks of zeros are not stored. Nor are they written back, since a new mapping reads as
 * zeros, except into shared memory: the driver pins that, and would fault it in on one thread.
 */
#pragma once

#include "control/snapshot/saved.h"

/* Moves pages out of the image in `snapshot`, a folder that is being written. */
bool host_memory_save(const char *snapshot, GError **error);

/* The size of all runs, zeros included. */
uint64_t host_memory_bytes(const struct saved *saved);

/*
 * Writes the pages into the tree below `root`, which waits at CRIU's post-restore. Each block is
 * checked first.
 */
bool host_memory_restore(const struct saved *saved, pid_t root, GError **error);
