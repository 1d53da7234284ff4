/* The process and thread ids of a tree, which CRIU must get back. Arrays are of pid_t. */
#pragma once

#include "control/server/process.h"

/* Adds them in ascending order. None, if the tree has a pid namespace of its own. */
void pids_of_tree(pid_t root, GArray *ids);

/*
 * In a new container the kernel counts up from where the server once started, so the helper, CRIU
 * and their threads would get these very ids. This moves the count past them.
 */
void pids_keep_clear(const GArray *ids);

/*
 * The same before the ids are known: a count that is still low moves far on. Returns what to go
 * back to afterwards, so that a server that starts then has low ids as ever; 0 if nothing was
 * moved.
 */
pid_t pids_leave_low_ones(void);
void pids_go_back_to(pid_t last);

/* Whether one is taken by a process that has ended, and that its parent has yet to reap. */
bool pids_have_zombie(const GArray *ids);

/* Fails if an id is taken. A zombie gets a moment to be reaped first. */
bool pids_are_free(const GArray *ids, GError **error);
