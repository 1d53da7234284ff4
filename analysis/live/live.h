/*
 * Builds small timelines from a spool that is being followed, and tells of each operation and each
 * transition once, when its outcome can no longer change. Transitions from marks are left out: CRIU
 * marks no failure, and `ready` may come at any time or not at all, so their end is not known.
 */
#pragma once

#include "analysis/source/follow.h"
#include "analysis/timeline/timeline.h"

/* The operations and transitions last only for the call. */
struct live_listener {
    void *context;
    void (*operation_ended)(void *context, const struct operation *operation, int64_t end_unix_ns);
    void (*transition_ended)(void *context, const struct transition *transition,
                             int64_t end_unix_ns);
    /* Called for each operation that is still open at the end of a pass. */
    void (*operation_runs)(void *context, const struct operation *operation, int64_t start_unix_ns,
                           int64_t last_event_unix_ns);

    void *writers;
    /* Whether the stream's process may yet write more. */
    bool (*may_writer_return)(void *writers, const struct stream *stream);
    /* Whether the process that has an operation open in the stream will never end it. */
    bool (*has_writer_left)(void *writers, const struct stream *stream);
};

struct live *live_new(struct live_listener listener);
void live_free(struct live *live);

/* A follower's handler, whose context is the `live`. */
void live_take(void *live, struct stream *stream, const struct record *record,
               const struct event *event, int64_t unix_ns);

/*
 * Call after each pass of the follower. An operation that only a caller traced is told a pass
 * later.
 */
void live_end_pass(struct live *live);

/* The gaps that writers told of, and the operations whose ends could not be read. */
uint64_t live_lost_events(const struct live *live);

/* Whether some process ran on the stand-in driver. */
bool live_is_replayed(const struct live *live);
