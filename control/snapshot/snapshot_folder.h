/* Writing a snapshot's folder so that it appears whole or not at all. manifest.h has its layout. */
#pragma once

#include "control/job/job.h"
#include "control/snapshot/manifest.h"

struct snapshot_folder {
    char *path;    /* absolute */
    char *partial; /* where it is written; NULL once it has its name */
    int lock;      /* while `partial` is set: tells it from what a killed command has left */
};

/* Sets the path, and checks that it is new or an empty folder. Nothing is made. */
bool snapshot_folder_check(struct snapshot_folder *folder, const char *name, GError **error);

/* Removes the unfinished snapshots beside the folder whose commands were killed. */
void snapshot_folder_remove_abandoned(const struct snapshot_folder *folder);

bool snapshot_folder_begin(struct snapshot_folder *folder, const struct server *server,
                           GError **error);

/* Links the ranks' store files into the snapshot, or else copies them. */
bool snapshot_folder_add_store_files(const struct snapshot_folder *folder, struct job *job,
                                     GError **error);

/* Copies each held file with `has_copy` into the snapshot. The tree must be frozen. */
bool snapshot_folder_add_copies(const struct snapshot_folder *folder, struct holdings *holdings,
                                struct job *job, GError **error);

/* Lists and hashes the contents in the manifest, writes that, syncs, and gives the folder its name.
 */
bool snapshot_folder_commit(struct snapshot_folder *folder, struct manifest *manifest,
                            const struct server *server, GError **error);

/* Removes the folder, unless it has been committed. */
void snapshot_folder_clear(struct snapshot_folder *folder);
