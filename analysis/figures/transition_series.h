/* Transitions that repeat one another: the same labels, command, outcome, mode and rough size. */
#pragma once

#include "analysis/figures/transition_figures.h"

struct transition_series {
    GPtrArray *transitions;           /* const struct transition *, shortest first */
    const struct transition *typical; /* the median one */
};

/* Returns struct transition_series *, by first start. */
GPtrArray *transition_series_find(const struct timeline *timeline);

/* Whether the two would be in one series, given the same labels. */
bool transition_repeats(const struct transition *a, const struct transition *b);

/* For g_ptr_array_sort(): what went wrong, then the latest. */
int transition_series_most_telling_first(const void *a, const void *b);
