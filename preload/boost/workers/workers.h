/* How many workers an operation gets, and where: what the host can spare, near the GPU. */
#pragma once

#include "preload/boost/workers/pool.h"

struct crew_record {
    unsigned threads;
    unsigned ranks;
};

/* `threads` is the user's choice, or 0; `node` the GPU's, or -1. This starts nothing yet. */
void crew_begin(unsigned threads, int node, pool_chore *chore);

/* Brings the pool to its size, which changes as other ranks come and go. Cheap to call often. */
void crew_muster(void);

/* With the driver's thread. */
unsigned crew_size(void);

/* Returns the most that there were. */
struct crew_record crew_end(void);

void crew_forget_parent(void);

/* What there is to share, and among how many. */
struct crew_limits {
    int cpus;
    unsigned ranks_on_cpus;
    int64_t quota_milli; /* -1: none */
    unsigned ranks_on_quota;
};
unsigned crew_fair_size(const struct crew_limits *limits);
