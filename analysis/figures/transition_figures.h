/* Figures that follow from one transition, for findings and renderers alike. */
#pragma once

#include "analysis/figures/figures.h"
#include "tracepoints/stage_names.h"

/* All of a transition's stages of one name, as one; `start_ns` is the first's. */
struct stage stage_sum(const struct transition *transition, const char *name);

/* Returns struct stage: one sum for each name, by start. */
GArray *stage_sums(const struct transition *transition);

/* Where it failed, or how far it got. NULL if it went well. */
const struct stage *transition_stopped_in(const struct transition *transition);

/* Whether its time is that to a server's first answer. */
bool transition_reached_answer(const struct transition *transition);

/* Of its time, the share that is in a stage with a name. */
double transition_named_share(const struct transition *transition);

/* The GPUs' state and CRIU's image. */
uint64_t transition_bytes(const struct transition *transition);

/* Its first checkpoint or restore, whose mode stands for that of all ranks; or NULL. */
const struct operation *transition_first_copy(const struct transition *transition);

/* The first whose bytes are not all in the store, or NULL. */
const struct operation *transition_unstored_copy(const struct transition *transition);

/* The longest in that direction, or NULL. */
const struct operation *transition_longest_copy(const struct transition *transition,
                                                enum action action);

/* Of all ranks together, while any of them copied in that direction; 0 if none did. */
double transition_copy_rate(const struct transition *transition, enum action action);

/* False for a push or a pull, which act on a snapshot. */
bool transition_acts_on_server(const struct transition *transition);

#define TRANSFER_LIMIT_NETWORK "network"
#define TRANSFER_LIMIT_CPU "cpu"
#define TRANSFER_LIMIT_DISK "disk"

/* What a transfer's threads spent most of their time on. */
struct transfer_limit {
    const char *name; /* one of the three above; NULL if no block was moved */
    double share;
};

struct transfer_limit transfer_limit(const struct event_transfer *transfer);
