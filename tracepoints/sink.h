/*
 * Where events go: the spool if CKSCOPE_SPOOL names a folder, nowhere if CKSCOPE_TRACE is 0, and
 * LTTng otherwise. Where LTTng cannot start, they go to the spool in CKSCOPE_SPOOL_FALLBACK, if
 * `record` has set that. Apart from sink_configure() and the load of LTTng, nothing here locks,
 * allocates or waits.
 */
#pragma once

#include "tracepoints/events.h"

/* Reads the environment. `private_dir` holds the LTTng module. Call it before the rest. */
void sink_configure(const char *private_dir);

/*
 * Ends one trace, so that sink_configure() can begin another. No other thread may be emitting. An
 * LTTng that is loaded stays with its session daemon and its recording.
 */
void sink_reset(void);

/* For a host that has loaded the driver: reads its rank, and readies the spool's folder and fd. */
void sink_prepare(void);

/* Whether events have anywhere to go, as far as is known. */
bool sink_is_wanted(void);

/* Whether sink_open() has yet to load LTTng, which takes milliseconds and the loader's lock. */
bool sink_needs_loading(void);
void sink_load(void);

/*
 * Makes the sink ready, emits the `process` event and returns the origin of the events that follow,
 * with a new `op`. It returns false, after one line on stderr at most, if there is no sink.
 * Threads may open it at once; each success is paired with a sink_close().
 */
bool sink_open(const char *driver_version, struct event_origin *origin);
void sink_close(void);

/*
 * For a thread that may only be asking a question. While this is set, it prints nothing and loads
 * nothing: in place of an LTTng that is yet to be loaded, it opens the fallback spool or none.
 */
void sink_set_quiet(bool quiet);

/* Whether this thread has the fallback spool open only because it may not load LTTng yet. */
bool sink_is_stopgap(void);

/* LTTng is loaded, and no session records it yet. A server may live to see one. */
bool sink_awaits_session(void);

/* From any thread, at any time. While the sink is not open, the event may be dropped. */
void sink_emit(const struct event *event);

/* The same for an event that has no origin yet. */
void sink_emit_from(struct event_origin origin, enum event_depth depth, struct event event);

/* The lowest fd from `first` on that the sink depends on, or -1. */
int sink_next_fd(int first);
