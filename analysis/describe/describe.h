/* How findings and renderers name the things in a timeline. Text from the trace is not escaped. */
#pragma once

#include "analysis/figures/transition_figures.h"
#include "analysis/figures/waits.h"
#include "analysis/names/names.h"
#include "common/units.h"
#include "tracepoints/schema.h"

/* Returned by value, as struct quantity is. Valid UTF-8, cut short where it does not fit. */
struct short_text {
    char text[256];
};

struct short_text format_text(const char *format, ...) G_GNUC_PRINTF(1, 2);

struct short_text format_time(int64_t unix_ns);                     /* 2030-01-31 14:05:00 CET */
struct short_text format_share(double share);                       /* 67%, <1% */
struct short_text format_counted(uint64_t count, const char *noun); /* 1 thread, 8 threads */

struct short_text describe_process(const struct process *process); /* pid 634 (python3) */
struct short_text
describe_call_failure(const struct call *call); /* its errno, or else its status */

struct short_text describe_frame(const struct frame *frame);         /* main (python3+0x1a2b) */
struct short_text describe_loss(const struct timeline *timeline);    /* at least 1 event */
struct short_text describe_kind(enum action action, enum mode mode); /* checkpoint with boost */

/* Where a trace comes from. The drivers are for g_free(): "driver 580.178.04, 590.48.01". */
char *describe_drivers(const struct timeline *timeline);
struct short_text describe_link(const struct event_probe_link *link);

/* Why it cannot be taken at its word. `name` may be "this trace". */
#define MOST_WARNINGS 10
struct short_text describe_replayed(const char *name);
struct short_text describe_incomplete(const struct timeline *timeline, const char *name);
struct short_text describe_more_warnings(const struct timeline *timeline);

/* " with boost", or nothing for stock. */
const char *describe_mode(enum mode mode);

const char *status_name(enum operation_status status);
