/*
 * A handle to the processes that a restore brings back. It makes us their parent once CRIU has
 * gone, however it went, so that none is lost and all can be reaped: a container may have no init.
 */
#pragma once

#include "control/server/process.h"

struct restored_tree {
    pid_t root;      /* once CRIU has told it */
    GArray *earlier; /* struct process_stat: our descendants before, which are not the tree's */
};

/* Call this before CRIU starts. */
struct restored_tree *restored_tree_expect(void);

/* Ends and reaps every process that has come below us since then. Returns whether there was any. */
bool restored_tree_end(struct restored_tree *tree);

/* Frees the handle. The processes live on. */
void restored_tree_free(struct restored_tree *tree);

typedef struct restored_tree RestoredTree; /* for g_autoptr */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RestoredTree, restored_tree_free)
