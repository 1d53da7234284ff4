/* CRIU's dump of a tree whose ranks are checkpointed, up to the snapshot's commit. */
#pragma once

#include "control/server/stock.h"
#include "control/snapshot/snapshot_folder.h"

/* Hashes the host's files while the server still runs, so that the dump finds them known. */
void dump_prepare(const struct stock *stock);

/*
 * Dumps the tree and completes the manifest. After a failure the tree runs on. After a success CRIU
 * has ended it, unless the job leaves it running.
 */
bool dump_tree(struct job *job, struct snapshot_folder *folder, struct manifest *manifest,
               GError **error);
