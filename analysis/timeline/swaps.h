/*
 * A swap takes a server off its GPUs, or puts it back: a transition or, outside one, the locks and
 * checkpoints or the restores and unlocks of one job's ranks. An unlock that only undoes a lock
 * belongs with that lock.
 */
#pragma once

#include "analysis/timeline/timeline.h"
#include "common/units.h"

/* A checkpointer goes from one rank to the next within this time, even if it starts a program. */
#define RANK_PAUSE_NS (2 * NS_PER_S)

struct swap {
    const struct transition *transition; /* or NULL */
    GPtrArray *operations; /* const struct operation *, by start; only a transition may have none */
    int64_t start_ns;
};

/* Returns struct swap *, by start. Every operation and transition is in exactly one swap. */
GPtrArray *swaps_find(const struct timeline *timeline);
