/* One target, as the caller sees it: a child process that answers datagrams. */
#pragma once

#include <sys/types.h>

#include "probe/plan.h"

struct rank {
    uint32_t index;
    pid_t pid;
    int output;    /* its stdout, which also tells when it has died */
    bool is_quiet; /* it gets no stderr */
    int port;
    int socket;
    uint64_t count; /* the increments so far */
};

/* From here on, a signal that ends the caller first ends and reaps its targets. */
void ranks_end_with_caller(void);

/* A rank that was started must be stopped. `replay` is passed on to the target. */
bool rank_start(struct rank *rank, const char *program, const struct shape *shape, bool replay,
                GError **error);
bool rank_await_ready(struct rank *rank, GError **error);
void rank_stop(struct rank *rank);

/* Each asks the target, and fails if the answer is missing or wrong. */
bool rank_increment(struct rank *rank, GError **error);
bool rank_verify(struct rank *rank, GError **error);

/* As rank_start(), for any program that behaves as a target does. */
bool rank_spawn(struct rank *rank, char **argv, GError **error);
