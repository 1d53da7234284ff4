/* All that stands in the way of a restore on this host, but for the GPUs. */
#pragma once

#include "control/snapshot/restore_files.h"

/* What a restore needs of the checks' work. */
struct restore_plan {
    struct image_files *image; /* fitted to this host; NULL if it cannot be edited */
    unsigned streams;          /* a bit for each standard stream that the tree takes from us */
    GPtrArray *files;          /* struct found_file * */
};

/*
 * Adds to the job's obstacles, and changes nothing. The memory in the snapshot is read only with
 * `only_checks`: a restore checks that as it goes. `address_map` is of struct address_move.
 */
struct restore_plan restore_check(struct job *job, const struct saved *saved,
                                  const GArray *address_map);
void restore_plan_clear(struct restore_plan *plan);

/* Whether the part has the processes' memory. */
bool part_is_memory(const struct snapshot_part *part);
