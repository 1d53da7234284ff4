/* Which servers have the labels that a user has asked for. */
#pragma once

#include "analysis/timeline/timeline.h"

/* Whether `labels` has every label of `wanted`. labels_resemble() ignores letter case. */
bool labels_include(const struct labels *labels, const struct labels *wanted);
bool labels_resemble(const struct labels *labels, const struct labels *wanted);

/* Returns `wanted` with the trace's spelling of each value that it has in just one other case. */
struct labels labels_respell(const struct labels *wanted, const struct timeline *timeline);

/* The trace's labels for a message, with the wanted names first; "" for none. For g_free(). */
char *labels_offer(const struct labels *wanted, const struct timeline *timeline);
