/* Figures that follow from one transition, for findings and renderers alike. */
#pragma once

#include "analysis/figures/figures.h"
#include "tracepoints/stage_names.h"

/* All of a transition's stages of one name, added up. `start_ns` is that of the first. */
struct stage stage_sum(const struct transition *transition, const char *name);

/* Returns struct stage: one sum for each name, by start. */
GArray *stage_sums(const struct transition *transition);

/* The stage in which the transition failed, or the last that it reached. NULL if it succeeded. */
const struct stage *transition_stopped_in(const struct transition *transition);

/* Whether the transition lasts until the server's first answer. */
bool transition_reached_answer(const struct transition *transition);

/* The share of the transition's time that lies in named stages. */
double transition_named_share(const struct transition *transition);

/* The bytes of the GPUs' state and of CRIU's image. */
uint64_t transition_bytes(const struct transition *transition);

/*
 * The transition's first checkpoint or restore, whose mode stands for that of all ranks; or NULL.
 */
const struct operation *transition_first_copy(const struct transition *transition);

/* The first checkpoint or restore whose bytes are not all in the store, or NULL. */
const struct operation *transition_unstored_copy(const struct transition *transition);

/* The longest operation with that action, or NULL. */
const struct operation *transition_longest_copy(const struct transition *transition,
                                                enum action action);

/* The rate of all ranks together, over the time in which any of them copied; 0 if none did. */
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
