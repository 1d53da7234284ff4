/*
 * A side is the events that share an `op`: the caller's or the target's end of an operation, a
 * transition, or a mark. Times are Unix times until the timeline is finished.
 */
#pragma once

#include "analysis/assemble/caller_side.h"
#include "analysis/assemble/command_side.h"
#include "analysis/assemble/target_side.h"

struct side {
    uint64_t op;
    int32_t pid;
    int64_t first_ns;
    int64_t last_ns;

    bool identified;               /* its `process` event was seen */
    struct event_process identity; /* the texts are the timeline's, and "" if not identified */
    struct process *process;

    /* What was built from the side's events. Usually one of these is set. */
    struct caller_side *caller;
    struct target_side *target;
    struct command_side *command;
    struct event_mark *mark;
    struct event_probe_run *probe_run;
    struct event_exit *exit;

    struct side *partner;        /* a target's caller, or a caller's first target */
    struct operation *operation; /* that this side became part of, if any */
};

/* Adds a warning, unless the side ended before the part of the trace that was asked for. */
#define side_warn(timeline, side, ...)                                                             \
    ((side)->last_ns < (timeline)->flaws_since_ns                                                  \
         ? (void)0                                                                                 \
         : add_warning((timeline)->warnings, __VA_ARGS__))

/* The time that the tracer took to start just before this side; bounded, against damage. */
static inline int64_t side_startup_ns(const struct side *side)
{
    return MIN(side->identity.startup_ns, (uint64_t)side->first_ns);
}

/* The tracer's time before `start_ns`: its start, and reading the host's state or the stack. */
static inline int64_t side_tracer_ns_before(const struct side *side, int64_t start_ns)
{
    return side->identified ? side_startup_ns(side) + (start_ns - side->first_ns) : 0;
}

/* Whether the staging mapping is all that could be traced of this target. */
static inline bool side_has_unknown_conversation(const struct side *side)
{
    return side->identified && !side->target->beyond_staging;
}
