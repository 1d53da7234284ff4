/* Builds a transition from its command's events. Any of those may be missing. */
#pragma once

#include "analysis/timeline/timeline.h"

struct command_side {
    struct transition *transition; /* the timeline's */
    bool command_known;
    GArray *ranks; /* struct event_transition_rank */
};

struct command_side *command_side_new(struct timeline *timeline, uint64_t op, int64_t unix_ns);
void command_side_free(struct command_side *side);

/* Takes transition_* and stage_* events, whose texts must be the timeline's. */
void command_side_take(struct command_side *side, const struct event *event, int64_t unix_ns);
