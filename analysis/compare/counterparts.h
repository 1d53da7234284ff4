/*
 * Which servers of two traces may be compared. Equal labels come first. Labels that only one trace
 * has, as when a pod has a new name, go to those with which they have most in common.
 */
#pragma once

#include "analysis/timeline/timeline.h"

typedef struct counterparts Counterparts;

struct counterparts *counterparts_new(const struct timeline *before, const struct timeline *after);
void counterparts_free(struct counterparts *counterparts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Counterparts, counterparts_free)

/* Moves on to a looser likeness. False once all have been tried. */
bool counterparts_loosen(struct counterparts *counterparts);

/* Whether two targets are just as alike as is now asked for. */
bool counterparts_match(const struct counterparts *counterparts, const struct process *before,
                        const struct process *after);
