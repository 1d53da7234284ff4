/* The process and thread ids of a tree, which CRIU must get back. Arrays are of pid_t. */
#pragma once

#include "control/server/process.h"

/* Adds the tree's ids in ascending order. Adds none if the tree has a pid namespace of its own. */
void pids_of_tree(pid_t root, GArray *ids);

/*
 * In a new container the kernel counts up from where the server once started, so the helper, CRIU
 * and their threads would get these very ids. This moves the count past them.
 */
void pids_keep_clear(const GArray *ids);

/*
 * As pids_keep_clear(), before the ids are known: a count that is still low moves far on. Returns
 * the old count, or 0 if it was not moved. Give that to pids_go_back_to(), so that a server that
 * starts afterwards gets low ids again.
 */
pid_t pids_leave_low_ones(void);
void pids_go_back_to(pid_t last);

/* Whether an id is taken by a process that has ended, and that its parent has yet to reap. */
bool pids_have_zombie(const GArray *ids);

/* Fails if an id is taken. A zombie gets a moment to be reaped first. */
bool pids_are_free(const GArray *ids, GError **error);
