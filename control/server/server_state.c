/* What state a server's ranks are in, and how much memory they have. */
#include "analysis/names/names.h"
#include "common/clock.h"
#include "control/server/server.h"

/* A larger mapping is some allocator's reservation. */
#define LARGEST_STAGING_BUFFER (1024 * GIB)

/*
 * Returns RANK_UNKNOWN once the driver's thread is idle, so that it can be asked for the state. A
 * question to a busy or stopped one would wait, and disturb the operation's own caller.
 */
static enum rank_state await_idle(pid_t pid, int64_t deadline)
{
    for (;; g_usleep(1000)) {
        enum driver_thread thread = process_driver_thread(pid);
        if (thread == DRIVER_THREAD_NONE)
            return RANK_GONE;
        if (thread == DRIVER_THREAD_STOPPED)
            return RANK_STOPPED;
        if (process_is_frozen(pid))
            return RANK_FROZEN;
        if (thread == DRIVER_THREAD_IDLE)
            return RANK_UNKNOWN;
        if (monotonic_ns() > deadline)
            return RANK_BUSY;
    }
}

static void take_state(struct rank *rank, const struct reply *reply)
{
    rank->refusal = reply->result;
    if (!reply->arrived || reply->state > CUDA_STATE_RESTORING)
        rank->state = RANK_BUSY;
    else if (reply->result == CUDA_RESULT_SUCCESS)
        rank->state = (enum rank_state)reply->state;
}

void server_read_states(struct server *server, struct helper *helper, int64_t timeout_ns)
{
    g_autoptr(GPtrArray) replies = g_ptr_array_new();
    int64_t deadline = monotonic_ns() + timeout_ns;
    FOR_EACH_RANK (rank, server) {
        struct request question = {.kind = REQUEST_STATE, .pid = rank->process.pid};
        rank->state = await_idle(question.pid, deadline);
        g_ptr_array_add(
            replies, rank->state == RANK_UNKNOWN ? (void *)helper_send(helper, &question) : NULL);
    }
    deadline = monotonic_ns() + MAX(timeout_ns, NS_PER_S);
    for (guint i = 0; i < replies->len; i++) {
        if (!replies->pdata[i])
            continue;
        helper_wait(helper, replies->pdata[i], deadline - monotonic_ns());
        take_state(server->ranks->pdata[i], replies->pdata[i]);
    }
}

void server_measure(struct server *server, const struct gpus *gpus)
{
    bool is_listed = false;
    FOR_EACH_RANK (rank, server) {
        for (unsigned i = 0; i < gpus->user_count && rank->state != RANK_CHECKPOINTED; i++) {
            if (gpus->users[i].pid != rank->process.pid)
                continue;
            struct gpu_share share = {.bytes = gpus->users[i].bytes};
            g_strlcpy(share.uuid, gpus->list[gpus->users[i].gpu].uuid, sizeof share.uuid);
            g_array_append_val(rank->shares, share);
            is_listed = true;
        }
    }
    /* A rank without a context is not listed. If none is, NVML has another namespace's pids. */
    FOR_EACH_RANK (rank, server)
        if (rank->state != RANK_CHECKPOINTED)
            rank->is_measured = is_listed;
}

/* Without the store nothing marks the staging buffer, but it is nearly always the largest. */
static uint64_t largest_anonymous_mapping(pid_t pid)
{
    uint64_t largest = 0;
    g_autoptr(GArray) mappings = process_mappings(pid);
    for (guint i = 0; mappings && i < mappings->len; i++) {
        const struct mapping *mapping = &g_array_index(mappings, struct mapping, i);
        uint64_t size = mapping->end - mapping->start;
        if (!*mapping->path && g_str_equal(mapping->permissions, "rw-p") &&
            size <= LARGEST_STAGING_BUFFER)
            largest = MAX(largest, size);
    }
    return largest;
}

bool rank_can_move(const struct rank *rank, GError **error)
{
    static const char *const remedies[] = {
        [RANK_FAILED] = "the driver has given up on it, so restart the server",
        [RANK_CHECKPOINTING] = "wait for the program that copies it to custom storage",
        [RANK_RESTORING] = "wait for the program that copies it from custom storage",
        [RANK_STOPPED] = "send it SIGCONT, or wait for the debugger or CRIU to let go",
        [RANK_FROZEN] = "thaw its cgroup, or unpause its container",
        [RANK_BUSY] = "its last operation has not ended, so wait or raise --timeout",
        [RANK_GONE] = "try again",
    };
    if (rank->state <= RANK_CHECKPOINTED)
        return true;
    if (rank->state == RANK_UNKNOWN)
        return fail(error,
                    "the driver gives %s for the state of pid %d (%s); run ckscope as its user or "
                    "as root, with the same libcuda",
                    cuda_result_label(rank->refusal).text, rank->process.pid, rank->process.name);
    return fail(error, "pid %d (%s) is %s; %s", rank->process.pid, rank->process.name,
                rank_state_name(rank->state), remedies[rank->state]);
}

void rank_read_checkpoint(struct rank *rank)
{
    g_array_unref(rank->store_files);
    rank->store_files = store_files_of(rank->process.pid);
    rank->staged_bytes = rank->store_files->len ? 0 : largest_anonymous_mapping(rank->process.pid);
    for (guint i = 0; i < rank->store_files->len; i++)
        rank->staged_bytes +=
            g_array_index(rank->store_files, struct rank_store_file, i).header.length;
}

bool rank_may_be_on(const struct rank *rank, const struct gpu *gpu)
{
    for (guint i = 0; i < rank->shares->len; i++)
        if (g_str_equal(g_array_index(rank->shares, struct gpu_share, i).uuid, gpu->uuid))
            return true;
    return !rank->is_measured;
}

uint64_t rank_bytes(const struct rank *rank)
{
    if (!rank->is_measured)
        return rank->staged_bytes;
    uint64_t bytes = 0;
    for (guint i = 0; i < rank->shares->len; i++)
        bytes += g_array_index(rank->shares, struct gpu_share, i).bytes;
    return bytes;
}

const char *rank_state_name(enum rank_state state)
{
    static const char *const names[] = {
        [RANK_RUNNING] = "running",
        [RANK_LOCKED] = "locked",
        [RANK_CHECKPOINTED] = "checkpointed",
        [RANK_FAILED] = "failed",
        [RANK_CHECKPOINTING] = "checkpointing",
        [RANK_RESTORING] = "restoring",
        [RANK_STOPPED] = "stopped",
        [RANK_FROZEN] = "frozen",
        [RANK_BUSY] = "busy",
        [RANK_GONE] = "gone",
        [RANK_UNKNOWN] = "unknown",
    };
    return names[state];
}
