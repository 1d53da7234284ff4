/* The part of a trace that `--last`, `--since` and `--label` ask for. */
#pragma once

#include "analysis/timeline/timeline.h"

/* All zeros is the whole trace. */
struct selection {
    unsigned last;               /* the number of swaps */
    int64_t since_unix_ns;       /* what began then or later */
    const struct labels *labels; /* of servers that have all of these; or NULL. Borrowed */
};

static inline bool selection_is_recent(struct selection selection)
{
    return selection.last || selection.since_unix_ns;
}

static inline bool selection_is_whole(struct selection selection)
{
    return !selection_is_recent(selection) && !selection.labels;
}

/* Whether the events before the horizon, which the timeline may lack, cannot change the choice. */
bool selection_is_settled(struct selection selection, const struct timeline *timeline,
                          int64_t horizon_unix_ns);

/*
 * Drops what is not selected, and moves the origin. False, and no change, if nothing is selected.
 */
bool selection_apply(struct selection selection, struct timeline *timeline);

/* When the last swap with the selection's labels began; INT64_MIN if none has them. */
int64_t last_swap_unix_ns(struct selection selection, const struct timeline *timeline);
