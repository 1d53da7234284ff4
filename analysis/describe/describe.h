/* How findings and renderers name the things in a timeline. Text from the trace is not escaped. */
#pragma once

#include "analysis/figures/identity.h"
#include "analysis/figures/ranks.h"
#include "analysis/figures/transition_figures.h"
#include "analysis/figures/waits.h"
#include "analysis/names/names.h"
#include "analysis/timeline/timeline.h"
#include "common/units.h"
#include "tracepoints/schema.h"

/* Returned by value, as struct quantity is. Valid UTF-8, cut short where it does not fit. */
struct short_text {
    char text[256];
};

struct short_text format_text(const char *format, ...) G_GNUC_PRINTF(1, 2);

struct short_text format_time(int64_t unix_ns);                     /* 2030-01-31 14:05:00 CET */
struct short_text format_number(double number);                     /* 2.5, 1000000 */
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

/* Why a trace cannot be trusted. `name` may be "this trace". */
#define MOST_WARNINGS 10
struct short_text describe_replayed(const char *name);
struct short_text describe_incomplete(const struct timeline *timeline, const char *name);
struct short_text describe_more_warnings(const struct timeline *timeline);

/* " with boost", or nothing for stock. */
const char *describe_mode(enum mode mode);

const char *status_name(enum operation_status status);

/* details.c */

char *describe_caller(const struct caller *caller); /* which may be NULL */
char *describe_host(const struct operation *operation);
char *describe_boost(const struct operation *operation);
char *describe_tracer(const struct operation *operation);

/* 358 ms; CPU 1.20 ms user, 355 ms system; 262 k faults; 12.0 us in no traced call */
char *describe_phase_time(const struct phase *phase);

/* identity.c */

/* "model=llama,pod=a; rank 3; GPU-6f1c...", without what is unknown: perhaps "". For g_free(). */
char *describe_identity(const struct operation *operation);

/* The identity of many operations with equal labels: "model=llama; ranks 0 to 7; 8 GPUs". */
char *describe_identities(const GPtrArray *operations);

/* ranks.c */

/* The checkpoint of 2 ranks, at once: 472 ms of wall time for 1.24 GB, 2.63 GB/s */
struct short_text describe_rank_group(const struct rank_group *group);

/* store.c */

/* "on tmpfs", or "on a disk, with direct I/O". */
const char *describe_store_place(const struct event_store *store);

/* A clause, such as "the file is missing", with the errno behind it. */
struct short_text describe_store_problem(const struct event_store *store);

/* A store file's path and all that happened to the file, in one line for g_free(). */
char *describe_store_file(const struct operation *operation, const struct event_store *file);

/* transition.c */

/* pid 1475 (python3), or "a server" where even the pid is unknown. */
struct short_text describe_server(const struct transition *transition);

/* What a sum of stages moved, and how fast; empty if nothing. */
struct short_text describe_stage(const struct transition *transition, const struct stage *sum);

/* The words after a transition's time: " to the first answer", or "". */
const char *describe_until(const struct transition *transition);

/* "failed in gpu_restore"; empty if the transition succeeded. */
struct short_text describe_stop(const struct transition *transition);
