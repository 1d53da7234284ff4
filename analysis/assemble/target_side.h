/* Builds an operation and its phases from the target's events. Any of those may be missing. */
#pragma once

#include "analysis/timeline/timeline.h"

struct target_side {
    struct operation *operation; /* the timeline's */
    bool begun;
    bool ended;
    bool action_known;
    uint16_t driver_series;
    uint64_t channel;
    int64_t now_ns; /* of the latest event; never past the end */

    bool phase_named;    /* false while the last phase's kind is only a guess */
    bool beyond_staging; /* there were events that an unknown conversation does not give */

    /* calls.c maintains the remaining fields. */
    struct spill *spill;
    struct pending_calls *pending; /* what is not yet in the spill; NULL after calls_finish() */
    GArray *failures;              /* struct call: the first of each sort */
    unsigned open_calls;
    unsigned open_copies;
    int64_t last_copy_ns;     /* when the phase's copies last came to rest, or 0 */
    bool last_copy_was_alone; /* that copy had its own events, and was not in a run */
    uint64_t buffers_copied;  /* a bit for each */
    struct staging {
        uint64_t bytes;
        uint32_t buffers;
    } mapped, unmapped;
};

struct target_side *target_side_new(struct timeline *timeline, bool keep_calls, int32_t tid,
                                    int64_t unix_ns);
void target_side_free(struct target_side *target);

/* Moves on to an event's time, and accounts for the time in between. */
void target_side_advance(struct target_side *target, int64_t unix_ns);

/* Takes operation_* and phase_* events, after target_side_advance(). */
void target_side_take(struct target_side *target, const struct event *event);

/* The phase under way. If its begin is missing, this adds a phase of the kind `guess`. */
struct phase *target_side_phase(struct target_side *target, enum phase_kind guess);

/* Ends whatever is still open at `end_ns` or, if that is earlier, at the last event. */
void target_side_finish(struct target_side *target, int64_t end_ns);
