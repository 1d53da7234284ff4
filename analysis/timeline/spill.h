/*
 * Calls and their totals are most of a long trace, so a timeline keeps them in its spill: the
 * newest few megabytes in memory, and the rest in a scratch file. Views read them only through
 * operation_calls(), operation_slowest_calls() and phase_totals().
 */
#pragma once

#include "analysis/timeline/timeline.h"
#include "common/error.h"

struct spill *spill_new(const struct timeline *timeline);
void spill_free(struct spill *spill);

/* Moves the first `count` of `items` to the end of `list`. Their times must be Unix times. */
void spill_move(struct spill *spill, struct spilled *list, GArray *items, guint count);

/* Fails if the scratch file could not be read back, so that an output lacks calls. */
bool spill_check(const struct timeline *timeline, GError **error);
