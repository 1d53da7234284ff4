#pragma once

#include "control/job/job.h"
#include "control/snapshot/restored_tree.h"

/* Where a server comes back. Its GPUs are in the job's options, as they are for `resume`. */
struct placement {
    int streams[3];          /* fds for the standard streams that led out of the tree */
    const char *address_map; /* "OLD=NEW,...", or NULL */
};

/* Restores the job's snapshot. If the server runs but does not become ready, it is left running. */
struct restored_tree *job_restore(struct job *job, const struct placement *placement,
                                  GError **error);

/* Fills the job's obstacles, and changes nothing. It reads every byte that a restore would. */
bool job_check_restore(struct job *job, const struct placement *placement, GError **error);
