/* How many workers an operation gets, and where: what the host can spare, near the GPU. */
#pragma once

#include "preload/workers/pool.h"

struct workers_peak {
    unsigned threads;
    unsigned ranks;
};

/* `threads` is the user's choice, or 0; `node` the GPU's, or -1. This starts nothing yet. */
void workers_begin(unsigned threads, int node, pool_idle_task *idle_task);

/* Brings the pool to its size, which changes as other ranks come and go. Cheap to call often. */
void workers_adjust(void);

/* The number of workers, plus one for the driver's thread. */
unsigned workers_threads(void);

/* Stops the workers. Returns the most threads and ranks that there were. */
struct workers_peak workers_end(void);

void workers_forget_parent(void);

/* What there is to share, and among how many. */
struct workers_limits {
    int cpus;
    unsigned ranks_on_cpus;
    int64_t quota_milli; /* -1: none */
    unsigned ranks_on_quota;
};
unsigned workers_fair_threads(const struct workers_limits *limits);
