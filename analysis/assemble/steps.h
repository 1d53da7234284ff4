/* The steps from events to a finished timeline, each in the file that is named above it. */
#pragma once

#include "analysis/assemble/side.h"
#include "analysis/timeline/timeline.h"

/* allocations.c */

GHashTable *allocations_new(void);

/* Remembers an allocation. For a free, it fills in `bytes` if the allocation was traced. */
void allocations_track(GHashTable *allocations, const struct side *side,
                       struct event_ioctl_end *end);

/* stacks.c */

/*
 * Returns `stack` with the frame added, or unchanged if the frame is out of order. An empty stack
 * is NULL.
 */
GArray *stacks_extend(struct timeline *timeline, GArray *stack,
                      const struct event_stack_frame *frame);

/* store.c */

/* Adds one of the operation's files, whose path must be the timeline's. */
void operation_add_store_file(struct operation *operation, const struct event_store *file);

/* join.c */

/* Sets the `partner` of each target and caller that has one. `sides` is in order of time. */
void join_sides(const GPtrArray *sides);

/* processes.c */

/* A key for the process that has `pid` on this side's host and boot, and in its pid namespace. */
char *process_key(const struct side *side, int32_t pid);

/* Sets each side's `process`. */
void processes_identify(struct timeline *timeline, const GPtrArray *sides);

/* Finds the target of each operation that only its caller traced, and every `probe_run`. */
void processes_resolve_pids(struct timeline *timeline, const GPtrArray *sides);

/* operations.c */

/* Completes each operation from its one or two sides. `sides` is joined and in order of time. */
void operations_assemble(struct timeline *timeline, const GPtrArray *sides);

/* custom_storage.c */

/* Makes each operation with custom storage last until its caller has completed it. */
void custom_storage_assemble(struct timeline *timeline, const GPtrArray *sides);

/* startups.c */

/* Gives each caller its start-up time, and the time of the queries that ran around it. */
void startups_find(const GPtrArray *sides);

/* history.c */

/* Gives an exit to the operation that it cut short. Each operation has its target by now. */
void history_attach_exits(const GPtrArray *sides);

/* Fills in each operation's `history`. The operations must be in order of time. */
void history_find(struct timeline *timeline);

/* servers.c */

/* The timeline's copy of `labels`, without the invalid ones: a trace may hold anything. */
const char *servers_clean_labels(struct timeline *timeline, const char *labels);

void operation_add_gpu(struct timeline *timeline, struct operation *operation, const char *uuid);

/* Sets each target's server and job. The operations must have their targets, and be in order. */
void servers_assemble(struct timeline *timeline, const GPtrArray *sides);

/* Gives each transition that reached no operation the server with its command's labels. */
void servers_name_transitions(struct timeline *timeline);

/* marks.c */

/* Makes transitions and untiled stages from the marks. `sides` is in order of time. */
void marks_assemble(struct timeline *timeline, const GPtrArray *sides);

/* Whether the name is that of a CRIU hook or of a ckscope stage, and so no user's choice. */
bool marks_know_name(const char *name);

/* transitions.c */

/* Makes each transition whole. The sides and the timeline's operations are in order of time. */
void transitions_assemble(struct timeline *timeline, const GPtrArray *sides);

/* symbols.c */

void symbols_resolve(struct timeline *timeline);
