/* The starts by `ckscope run`, so that a view can set the restored beside the ordinary. */
#pragma once

#include "analysis/describe/describe.h"

/* Those with the same labels, kind and cause. */
struct start_series {
    const struct transition *typical; /* that ends the start with the median time */
    unsigned count;
};

/* struct start_series: by labels, the restored last. With `each_alone`, in the trace's order. */
GArray *start_series_find(const struct timeline *timeline, bool each_alone);

/* What it saved, or why it saved nothing. For g_free(). */
char *describe_start(const struct start_series *series);
