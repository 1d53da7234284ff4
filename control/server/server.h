/* A server: a tree of processes, of which those that use CUDA are its ranks. */
#pragma once

#include "common/for_each.h"
#include "control/driver/helper.h"
#include "control/server/setup.h"
#include "control/server/store_files.h"

enum rank_state {
    RANK_RUNNING = CUDA_STATE_RUNNING,
    RANK_LOCKED = CUDA_STATE_LOCKED,
    RANK_CHECKPOINTED = CUDA_STATE_CHECKPOINTED,
    RANK_FAILED = CUDA_STATE_FAILED,
    RANK_CHECKPOINTING = CUDA_STATE_CHECKPOINTING,
    RANK_RESTORING = CUDA_STATE_RESTORING,
    RANK_STOPPED,
    RANK_FROZEN,
    RANK_BUSY,
    RANK_GONE,
    RANK_UNKNOWN,
};

/* A rank's memory on one GPU. */
struct gpu_share {
    char uuid[GPU_UUID_SIZE];
    uint64_t bytes;
};

struct rank {
    struct process_stat process;
    pid_t inner_pid; /* in its own pid namespace */
    uid_t user;
    struct setup setup;

    enum rank_state state;
    enum cuda_result refusal; /* of the question for its state, if that is RANK_UNKNOWN */

    bool is_measured; /* whether `shares` is known */
    GArray *shares;   /* struct gpu_share: what it has, or had before its checkpoint */

    /* These three describe the rank's latest checkpoint. */
    uint64_t staged_bytes;
    GArray *store_files;   /* struct rank_store_file */
    bool owns_store_files; /* ckscope caused them, and knows of no other image that needs them */

    int claim; /* an fd whose lock keeps other commands off, or -1 */
};

struct server {
    struct process_stat root;
    GArray *processes;     /* struct process_stat, parents first */
    GPtrArray *ranks;      /* struct rank *; never empty */
    uint64_t shared_bytes; /* of shared memory and files that a snapshot takes, once known */
};

/* Reads /proc alone, so the ranks' states are still unknown. */
struct server *server_find(pid_t root, GError **error);

/* An empty server, for a manifest to fill in. */
struct server *server_new(void);
struct rank *server_add_rank(struct server *server);

void server_free(struct server *server);

typedef struct server Server; /* for g_autoptr */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Server, server_free)

#define FOR_EACH_RANK(name, server) FOR_EACH (struct rank, name, (server)->ranks)

const struct rank *server_first_rank(const struct server *server);
unsigned server_count(const struct server *server, enum rank_state state);

/* What a snapshot takes from host memory: its processes' own, and `shared_bytes`. */
uint64_t server_host_bytes(const struct server *server);

bool server_has_live_rank(const struct server *server);

/* Gives the ranks that have ended the state RANK_GONE. Returns the first of them, or NULL. */
const struct rank *server_notice_ends(struct server *server);

/* Finds a process of the tree that has begun to use CUDA since server_find(). */
bool server_find_late_rank(const struct server *server, struct process_stat *late);

/* Asks all ranks at once. A rank that is in an operation gets `timeout_ns` to finish it. */
void server_read_states(struct server *server, struct helper *helper, int64_t timeout_ns);

/* Takes the memory of the ranks that are on a GPU from NVML's list. */
void server_measure(struct server *server, const struct gpus *gpus);

/* Fails if another ckscope command is acting on a rank. */
bool server_claim(struct server *server, GError **error);

/*
 * A process that has the GPU's files open and is no rank, or NULL. With `forked_only`, it must also
 * have libcuda mapped, as a rank's fork has.
 */
const struct process_stat *server_find_gpu_holder(const struct server *server, bool forked_only);

/* Fails unless the rank is in a state that a command can move it from. */
bool rank_can_move(const struct rank *rank, GError **error);

/* Reads what a rank keeps of its checkpoint. */
void rank_read_checkpoint(struct rank *rank);

/* Whether the rank has memory on that GPU, or was not measured. */
bool rank_may_be_on(const struct rank *rank, const struct gpu *gpu);

/* The rank's memory on all GPUs, measured or else estimated; 0 if unknown. */
uint64_t rank_bytes(const struct rank *rank);

const char *rank_state_name(enum rank_state state);
