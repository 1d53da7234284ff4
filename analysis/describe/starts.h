/* The starts by `ckscope run`, so that a view can set the restored beside the ordinary. */
#pragma once

#include "analysis/describe/describe.h"

/* The starts with the same labels, kind and cause. */
struct start_series {
    const struct transition *typical; /* the transition that ends the median start */
    unsigned count;
};

/* struct start_series: by labels, the restored last. With `each_alone`, in the trace's order. */
GArray *start_series_find(const struct timeline *timeline, bool each_alone);

/* The time that such a start saved, or why it saved none. For g_free(). */
char *describe_start(const struct start_series *series);
