/*
 * Which servers of two traces may be compared. Servers with equal labels are paired first. Any
 * other, such as a pod with a new name, is paired with the server that shares most of its labels.
 */
#pragma once

#include "analysis/timeline/timeline.h"

typedef struct counterparts Counterparts;

struct counterparts *counterparts_new(const struct timeline *before, const struct timeline *after);
void counterparts_free(struct counterparts *counterparts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Counterparts, counterparts_free)

/* Lowers how alike two servers must be. False once the lowest level has been tried. */
bool counterparts_loosen(struct counterparts *counterparts);

/* Whether two targets are exactly as alike as the current level asks. */
bool counterparts_match(const struct counterparts *counterparts, const struct process *before,
                        const struct process *after);
