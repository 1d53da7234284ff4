/*
 * One pass over a folder's events, whichever sink wrote them. The events of one `op` are called a
 * side: the caller's or the target's end of an operation, a transition, or a mark. A side's events
 * arrive in order of time. Sides arrive in any order.
 */
#pragma once

#include "analysis/source/census.h"
#include "analysis/source/record.h"

#define WARNING_CUT_SHORT "%s is truncated or damaged: it was read up to that point"

struct losses {
    uint64_t events; /* counted by the tracer */
    uint64_t gaps;   /* places where an unknown number is missing: a lost packet, a cut file */
};

/* The event's texts last only for the call. */
typedef void event_handler(void *context, const struct event *event, int64_t unix_ns);

struct reader {
    event_handler *handle;
    void *context;
    GPtrArray *warnings; /* char *; the caller's */
    struct losses losses;
    struct census *census;  /* NULL if there are no limits */
    int64_t flaws_since_ns; /* a spool file that was cut before this is no loss */

    /* A source is a spool file or a CTF trace. An `op` belongs to the first source that has it. */
    GHashTable *owners;
    struct source_tally {
        unsigned number;
        bool is_tail;      /* read from mid-file: a side that began earlier is left out */
        uint64_t fresh_op; /* of the last event that was passed on; spares most look-ups */
        uint64_t fresh_events;
        uint64_t repeated_events;
        struct losses losses;
    } source;
};

/* Passes on an event unless an earlier source had its `op`. Fails on a newer trace format. */
bool reader_deliver(struct reader *reader, const struct event *event, int64_t unix_ns,
                    GError **error);

/* Keeps the source's losses, unless all it did was to repeat other sources. */
void reader_end_source(struct reader *reader);

/* Adds a line of valid UTF-8 to `warnings`, unless it is there. */
void add_warning(GPtrArray *warnings, const char *format, ...) G_GNUC_PRINTF(2, 3);
