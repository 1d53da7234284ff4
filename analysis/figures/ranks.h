/*
 * Processes that were checkpointed, or restored, together. Those with nothing to copy are left out.
 */
#pragma once

#include "analysis/figures/figures.h"

struct rank_group {
    enum action action;
    GPtrArray *operations; /* const struct operation *, by start: two or more, one per target */
    int64_t start_ns;
    int64_t wall_ns;    /* from the first start to the last end */
    int64_t sum_ns;     /* of the ranks' own times */
    int64_t longest_ns; /* the slowest rank's */
    uint64_t bytes;
    unsigned failed;
    unsigned unfinished;

    unsigned most_at_once;
    bool at_once;        /* all ran together, for most of the time that they could have */
    bool in_turn;        /* they hardly overlapped, or `copied_in_turn` */
    bool copied_in_turn; /* they overlapped, but their copies, which take most time, did not */

    const struct operation *straggler; /* the rank that the others clearly waited for, or NULL */
    bool straggler_is_slow;            /* if not, it started late */
    int64_t waited_ns;                 /* how long the others waited for the straggler */
    int64_t others_ns;                 /* the median of the other ranks that succeeded */
};

/* Returns struct rank_group *, by start. */
GPtrArray *rank_groups_find(const struct timeline *timeline);

/* Whether every rank succeeded. */
bool rank_group_ok(const struct rank_group *group);

/*
 * The slowest group with that action that went wrong, or else the slowest; or NULL. `rounds` gets
 * the number of groups with that action.
 */
const struct rank_group *rank_groups_worst(const GPtrArray *groups, enum action action,
                                           unsigned *rounds);
