/* Which servers have the labels that a user has asked for. */
#pragma once

#include "analysis/timeline/timeline.h"

/* Whether `labels` has all that are `wanted`, or would if letter case did not count. */
bool labels_include(const struct labels *labels, const struct labels *wanted);
bool labels_resemble(const struct labels *labels, const struct labels *wanted);

/* A value that the trace has only in one other letter case gets the trace's own text. */
struct labels labels_respell(const struct labels *wanted, const struct timeline *timeline);

/* The trace's labels for a message, with the wanted names first; "" for none. For g_free(). */
char *labels_offer(const struct labels *wanted, const struct timeline *timeline);
