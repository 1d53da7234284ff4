/* What a caller's events say: a public function, a request on the pipe, or one inside the other. */
#pragma once

#include "analysis/timeline.h"

struct span {
    bool begun;
    bool ended;
    int64_t begin_ns;
    int64_t end_ns;
    int32_t result;
};

struct caller_side {
    struct span api;
    struct span request;
    enum api_function function;
    enum action action;
    bool toggle;
    bool answered;
    uint32_t timeout_ms;
    int32_t state_before;
    int32_t state_after;
    uint64_t channel; /* 0 without a request */
    int32_t target_pid;
    int32_t tid;
    GArray *stack;
};

struct caller_side *caller_side_new(void);
void caller_side_free(struct caller_side *caller);

/* Takes api_* and request_* events. */
void caller_side_take(struct caller_side *caller, const struct event *event, int64_t unix_ns);

/* Whether it was seen to ask for a lock, a checkpoint, a restore or an unlock. */
bool caller_side_asks_action(const struct caller_side *caller);

int64_t caller_side_begin_ns(const struct caller_side *caller);

/* When it stopped waiting for the target, or INT64_MAX if it was never seen to. */
int64_t caller_side_wait_end_ns(const struct caller_side *caller);

/* Sets the status, the result and the state after, if the caller learned them. */
void caller_side_tell_outcome(const struct caller_side *caller, struct operation *operation);

/* A result of 0 makes the operation OK, and any other one failed. */
void operation_conclude(struct operation *operation, int32_t result);
