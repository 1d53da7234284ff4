/*
 * The process that calls the driver for a command, which itself never loads it. So a call that
 * hangs or crashes cannot take the command along, Ctrl-C cannot cut a conversation with a target
 * short, and nothing that the command starts inherits the GPU's files.
 *
 * Calls run at once, each on a thread. The helper ends when the command has gone and its last call
 * has returned.
 */
#pragma once

#include <sys/types.h>

#include "common/cuda_checkpoint.h"
#include "common/error.h"
#include "control/driver/gpus.h"
#include "tracepoints/events.h"

#define HELPER_NAME "ckscope-helper"
#define DRIVER_START_TIMEOUT (30 * NS_PER_S) /* without persistence mode, a card takes seconds */

enum request_kind {
    REQUEST_DRIVER, /* only loads libcuda */
    REQUEST_INIT,
    REQUEST_GPUS,
    REQUEST_STATE,
    REQUEST_ACTION,
};

struct request {
    enum request_kind kind;
    pid_t pid;
    enum action action;
    uint32_t lock_timeout_ms;
    uint32_t pair_count;
    struct cuda_gpu_pair pairs[GPUS_MAX];
};

struct driver_facts {
    bool loaded;
    bool has_checkpoint_api;
    int cuda_version;
    char version[64];  /* empty if unknown */
    char problem[400]; /* why the driver cannot make checkpoints */
};

struct reply {
    bool arrived; /* until then, the rest is zeros */
    enum cuda_result result;
    union {
        struct driver_facts driver;
        struct gpus gpus;
        enum cuda_process_state state;
    };
};

/* `stand_in` is the folder of the stand-in driver, or NULL for the real one. It forks. */
struct helper *helper_start(const char *stand_in, GError **error);
void helper_stop(struct helper *helper);

typedef struct helper Helper; /* for g_autoptr */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Helper, helper_stop)

/* Returns at once. `helper` owns the reply, and helper_wait() fills it in. */
const struct reply *helper_send(struct helper *helper, const struct request *request);

/* Whether the reply has arrived within that time. */
bool helper_wait(struct helper *helper, const struct reply *reply, int64_t timeout_ns);

/* Sends and waits. NULL if no reply came. */
const struct reply *helper_ask(struct helper *helper, const struct request *request,
                               int64_t timeout_ns);

/* Gives up on a lock of `pid` whose reply has not arrived. If it is granted, the helper unlocks. */
void helper_cancel_lock(struct helper *helper, const struct reply *reply, pid_t pid);

/* Has the helper remove a temporary folder that the command leaves, as it does if it is killed. */
void helper_remove_at_end(struct helper *helper, const char *folder);

bool helper_has_died(const struct helper *helper);
