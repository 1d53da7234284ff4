/*
 * An operation's calls and their totals are most of a long trace. Beyond the first few megabytes
 * they wait in a scratch file, and a view fetches them for one operation at a time.
 */
#pragma once

#include "analysis/timeline/timeline.h"
#include "common/error.h"

struct spill *spill_new(void);
void spill_free(struct spill *spill);

/* For an operation that has ended. What the file cannot take stays in memory. */
void spill_totals(struct timeline *timeline, struct operation *operation); /* and slowest calls */
void spill_calls(struct timeline *timeline, struct operation *operation);

/* Makes its `calls`, `slowest_calls` and `totals` whole, until the next operation is fetched. */
void spill_fetch(const struct timeline *timeline, const struct operation *operation);

/* Fails if anything could not be fetched, and so is missing from the output. */
bool spill_check(const struct timeline *timeline, GError **error);
