/* Writing a snapshot's folder so that it appears whole or not at all. manifest.h has its layout. */
#pragma once

#include "control/job/job.h"
#include "control/snapshot/manifest.h"

struct snapshot_folder {
    char *path;    /* absolute */
    char *partial; /* where it is written; NULL once it has its name */
};

/* `name` must be new, or an empty folder. */
bool snapshot_folder_begin(struct snapshot_folder *folder, const char *name,
                           const struct server *server, GError **error);

/* Links them, or else copies them. */
bool snapshot_folder_add_store_files(const struct snapshot_folder *folder, struct job *job,
                                     GError **error);

/* Lists the contents in the manifest, writes that, syncs, and gives the folder its name. */
bool snapshot_folder_commit(struct snapshot_folder *folder, struct manifest *manifest,
                            const struct server *server, GError **error);

/* Removes it, unless it has its name. */
void snapshot_folder_clear(struct snapshot_folder *folder);
