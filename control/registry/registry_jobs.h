/* The jobs that use a registry: push, pull, and a restore that pulls as it goes. */
#pragma once

#include "control/registry/courier.h"
#include "control/registry/landing.h"
#include "control/snapshot/restore.h"

/* `request.folder` is the snapshot. `spool` may be NULL. Returns the manifest's digest, or "" if a
 * newer snapshot was spared. */
char *job_push(struct job *job, struct transfer_request request, const char *spool, GError **error);

struct pulling {
    /* `folder` is the snapshot to make. With no `neighbours`, those beside it are taken. */
    struct transfer_request request;
    const char *spool; /* may be NULL */
    bool is_temporary; /* nothing is left for another pull to go on with */

    /* Set by the jobs: */
    struct landing landing;
    struct courier courier;
    enum transfer_fault fault;
    bool has_failed; /* the transfer, and not the restore */
};

bool job_pull(struct job *job, struct pulling *pulling, GError **error);

/* The restore begins once all but the GPUs' bytes is here, and its ranks wait for those. */
struct restored_tree *job_restore_pulling(struct job *job, struct pulling *pulling,
                                          const struct placement *placement, GError **error);

/* Pulls all, and fills the job's obstacles as job_check_restore() does. */
bool job_check_pulling(struct job *job, struct pulling *pulling, const struct placement *placement,
                       GError **error);

/* After one of those two has succeeded: waits for the disk, and gives the snapshot its name. */
bool pulling_keep(struct pulling *pulling, GError **error);

/* Follows each of the jobs. Says where an unfinished pull is kept, if it is. */
void pulling_clear(struct pulling *pulling, const struct job *job);
