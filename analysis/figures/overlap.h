/* How the operations of several ranks, or their copies, share the time. */
#pragma once

#include "analysis/timeline/timeline.h"

struct overlap {
    unsigned most_at_once;
    int64_t busy_ns;   /* in which at least one of them ran */
    int64_t beside_ns; /* that they spent beside an earlier one */
};

/* Both take const struct operation *. */
struct overlap overlap_of_operations(const GPtrArray *operations);
struct overlap overlap_of_copies(const GPtrArray *operations);
