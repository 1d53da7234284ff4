/* The recent part of a trace: `--last` and `--since`. */
#pragma once

#include "analysis/timeline.h"

/* All zeros is the whole trace. */
struct selection {
    unsigned last;         /* so many swaps */
    int64_t since_unix_ns; /* what began then or later */
};

static inline bool selection_is_whole(struct selection selection)
{
    return !selection.last && !selection.since_unix_ns;
}

/* Whether the events before the horizon, which the timeline may lack, cannot change the choice. */
bool selection_is_settled(struct selection selection, const struct timeline *timeline,
                          int64_t horizon_unix_ns);

/* Drops all else, and moves the origin. False, and no change, if nothing is selected. */
bool selection_apply(struct selection selection, struct timeline *timeline);

/* When the last swap began. The timeline must have one. */
int64_t last_swap_unix_ns(const struct timeline *timeline);
