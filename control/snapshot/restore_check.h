/* All that stands in the way of a restore on this host, but for the GPUs. */
#pragma once

#include "control/snapshot/restore_files.h"

/* What a restore needs of the checks' work. */
struct restore_plan {
    const struct job *job;
    const struct saved *saved;
    struct image_files *image; /* fitted to this host; NULL if it cannot be edited */
    unsigned streams;          /* a bit for each standard stream that the tree takes from us */
    GPtrArray *files;          /* struct found_file * */
    uint64_t image_bytes;      /* of the pages that CRIU restores */
    uint64_t memory_bytes;     /* of the pages that we restore */
    GThread *slow_checks;
};

/*
 * Adds to the job's obstacles, and changes nothing. The checks that read many bytes go on in a
 * thread. `address_map` is of struct address_move.
 */
void restore_check(struct job *job, const struct saved *saved, const GArray *address_map,
                   struct restore_plan *plan);

/* Waits for that thread, and adds what it found. Returns true if it found no obstacle. */
bool restore_check_finish(struct restore_plan *plan);

void restore_plan_clear(struct restore_plan *plan);
