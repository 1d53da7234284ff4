/*
 * With CKSCOPE_DETAIL=summary, copies are added up here and emitted a run at a time. One run holds
 * the copies of all threads. The rest of the trace is as usual, but for the stacks of calls.
 * A full trace has runs only for the store's long runs of zeros, whose copies do nothing.
 */
#pragma once

#include "preload/operation/staging.h"
#include "tracepoints/events.h"

void copy_runs_configure(void);
bool copy_runs_are_wanted(void);

/* Before an operation's first call. */
void copy_runs_reset(void);

/* These enclose each copy, on any thread. The end takes what the begin returned. */
int64_t copy_runs_begin_copy(enum call_kind kind);
void copy_runs_end_copy(int64_t start_ns, struct staging_place place, size_t bytes);

/* Emits the open run, if there is one, so that the next event follows it. */
void copy_runs_flush(void);

/*
 * Flushes before and after a copy that is traced alone. The next run starts small, and without a
 * pause.
 */
void copy_runs_interrupt(void);

/* Flushes at a phase's end. The next phase counts neither these threads nor the last pause. */
void copy_runs_end_phase(void);
