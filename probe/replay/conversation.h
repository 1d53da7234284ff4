/* The conversation between caller and target: its messages, and its two ends. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/cuda_checkpoint.h"
#include "probe/replay/settings.h"

/* The target's thread has this name: "cuda", then (request fd << 22) | reply fd. */
#define THREAD_NAME_PREFIX "cuda"
#define THREAD_NAME_DIGITS 11
#define THREAD_NAME_FD_BITS 22

enum request_kind {
    REQUEST_GET_STATE = 1,
    REQUEST_ACTION = 2,
    REQUEST_TOGGLE = 3,
    REQUEST_CONNECT = 5,
    REQUEST_HELLO = 6,
    /* Custom storage. What a real driver sends for it is not known, so these are our own. */
    REQUEST_EXPORT_FD = 100, /* the reply has it in place of the state */
    REQUEST_COMPLETE = 101,
};

struct request {
    uint32_t kind;
    uint32_t action;
    uint32_t timeout_ms;
    uint32_t custom_storage;
    uint32_t pair_count;
    struct cuda_gpu_pair pairs[MAX_DEVICES];
    uint32_t unused[383];
};

_Static_assert(sizeof(struct request) == 2064, "as in the real conversation");

struct reply {
    uint32_t result;
    uint32_t state;
};

/* The answer to REQUEST_CONNECT: two fds of the target's. */
struct pipe_ends {
    int32_t reply;
    int32_t request;
};

/* The other protocol has other request numbers, and shorter requests. This is its own inverse. */
static inline uint32_t on_the_wire(uint32_t kind)
{
    return settings.other_protocol ? kind ^ 0x70 : kind;
}

static inline size_t request_size(void)
{
    return settings.other_protocol ? 512 : sizeof(struct request);
}

/* The caller's end. */
enum cuda_result caller_act(int pid, uint32_t action, uint32_t timeout_ms);
enum cuda_result caller_restore(int pid, const struct cuda_gpu_pair *pairs, uint32_t count);
enum cuda_result caller_toggle(int pid);
enum cuda_result caller_export(int pid, uint32_t action, int *their_fd);
enum cuda_result caller_complete(int pid);
enum cuda_result caller_get_state(int pid, enum cuda_process_state *state);
enum cuda_result caller_get_restore_thread(int pid, int *tid);

/* The target's end: starts the thread that serves callers. */
bool target_start(void);
