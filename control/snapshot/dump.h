/* CRIU's dump of a tree whose ranks are checkpointed, up to the snapshot's commit. */
#pragma once

#include "control/server/stock.h"
#include "control/snapshot/snapshot_folder.h"

/* Hashes the host's files while the server still runs, so that the dump finds them known. */
void dump_prepare(const struct stock *stock);

/* Completes the manifest. If this fails the tree runs on, and else CRIU has ended it, if asked to.
 */
bool dump_tree(struct job *job, struct snapshot_folder *folder, struct manifest *manifest,
               GError **error);
