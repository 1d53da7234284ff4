/* What a caller's events say: a contact and a request on the pipe, perhaps in a public function. */
#pragma once

#include "analysis/timeline/timeline.h"

struct span {
    bool begun;
    bool ended;
    int64_t begin_ns;
    int64_t end_ns;
    int32_t result;
};

struct caller_side {
    struct span api;
    struct span contact; /* ends with its failure, or where no request follows */
    struct span request;
    struct event_contact last_move;
    enum api_function function;
    enum action action;
    bool toggle;
    bool answered;
    uint32_t timeout_ms;
    uint32_t gpu_pairs;
    bool custom_storage;
    uint64_t handle; /* that the public function returned or was given; 0 in older traces */
    uint64_t mapped_bytes;
    uint32_t mapped_devices;
    int32_t state_before;
    int32_t state_after;
    uint64_t channel; /* 0 without a request */
    int32_t target_pid;
    int32_t tid;
    GArray *stack;
};

struct caller_side *caller_side_new(void);

/* Takes contact, api_* and request_* events. */
void caller_side_take(struct caller_side *caller, const struct event *event, int64_t unix_ns);

/* Whether the caller called cuCheckpointOperationComplete, which ends another side's action. */
bool caller_side_completes(const struct caller_side *caller);

/* Whether the caller was seen to ask for a lock, a checkpoint, a restore or an unlock. */
bool caller_side_asks_action(const struct caller_side *caller);

/* Whether the caller asked for no action, and its contact failed or never ended. */
bool caller_side_is_stuck_query(const struct caller_side *caller);

/* Whether the pipe closed without an answer. */
bool caller_side_lost_target(const struct caller_side *caller);

/* The span of the public function, or else of the request, or else of the contact. */
const struct span *caller_side_last_span(const struct caller_side *caller);

int64_t caller_side_begin_ns(const struct caller_side *caller);

/* When the caller stopped waiting for the target; INT64_MAX if the trace does not show that. */
int64_t caller_side_wait_end_ns(const struct caller_side *caller);

/* Sets the operation's `status`, `result` and `state_after`, if the caller learned them. */
void caller_side_tell_outcome(const struct caller_side *caller, struct operation *operation);

/* A result of 0 makes the operation OK, and any other one failed. */
void operation_conclude(struct operation *operation, int32_t result);
