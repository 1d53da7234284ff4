/*
 * Moves a server's ranks side by side along the driver's states:
 *
 *                lock             checkpoint
 *     running  ------->  locked  ----------->  checkpointed
 *              <-------          <-----------
 *               unlock              restore
 *
 * No rank takes a step before all have taken the one before, so none runs while a peer is away.
 */
#pragma once

#include "control/job/job.h"

/* Each rank's state, to come back to. */
GArray *move_save_states(const struct server *server);

/* Fails if a rank has ended, or if a new rank has started and `goal` is not RANK_RUNNING. */
bool move_has_same_ranks(struct server *server, enum rank_state goal, GError **error);

/* "now pid 5 is running, pid 6 is gone" */
char *move_describe_states(const struct server *server);

/* Stops at the first step in which a rank fails, starts or ends, and after Ctrl-C. */
bool move_all(struct job *job, enum rank_state goal, GError **error);

/* Moves the ranks to the saved states, also after Ctrl-C. An error names each rank's state. */
bool move_back(struct job *job, const GArray *states, GError **error);

/* As move_back(), traced as the stage `rollback`. Adds the outcome to the message of `failure`. */
void move_roll_back(struct job *job, const GArray *states, GError **failure);

/* Of ranks that are back on the GPU or have ended, removes the store files that ckscope caused. */
void move_remove_old_store_files(struct job *job, bool unless_linked);
