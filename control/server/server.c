#include "control/server/server.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/driver_version.h"
#include "common/units.h"

static void rank_free(void *data)
{
    struct rank *rank = data;
    setup_clear(&rank->setup);
    g_array_unref(rank->shares);
    g_array_unref(rank->store_files);
    if (rank->claim >= 0)
        close(rank->claim);
    g_free(rank);
}

struct server *server_new(void)
{
    struct server *server = g_new0(struct server, 1);
    server->ranks = g_ptr_array_new_with_free_func(rank_free);
    return server;
}

struct rank *server_add_rank(struct server *server)
{
    struct rank *rank = g_new(struct rank, 1);
    *rank = (struct rank){
        .state = RANK_UNKNOWN,
        .shares = g_array_new(FALSE, FALSE, sizeof(struct gpu_share)),
        .store_files = g_array_new(FALSE, FALSE, sizeof(struct rank_store_file)),
        .claim = -1,
    };
    g_ptr_array_add(server->ranks, rank);
    return rank;
}

static bool add_rank(struct server *server, const struct process_stat *process, GError **error)
{
    g_autoptr(GArray) mappings = process_mappings(process->pid);
    if (!mappings)
        return fail(error, "pid %d (%s) cannot be read; run ckscope as its user or as root",
                    process->pid, process->name);
    struct rank *rank = server_add_rank(server);
    rank->process = *process;
    rank->inner_pid = process_inner_pid(process->pid);
    rank->user = process_status_number(process->pid, "Uid:");
    setup_read(process->pid, mappings, &rank->setup);
    return true;
}

/* The helper of a command that runs inside the tree has called cuInit too. */
static bool is_ours(const struct process_stat *process)
{
    return g_str_equal(process->name, HELPER_NAME);
}

static bool uses_cuda(const struct process_stat *process)
{
    return process_driver_thread(process->pid) && !is_ours(process);
}

static bool find_ranks(struct server *server, pid_t root, GError **error)
{
    if (!process_is_alive(root))
        return fail(error, "there is no process %d", root);
    if (!server->processes->len)
        return fail(error, "%d is a thread; name its process", root);
    server->root = g_array_index(server->processes, struct process_stat, 0);
    for (guint i = 0; i < server->processes->len; i++) {
        const struct process_stat *process =
            &g_array_index(server->processes, struct process_stat, i);
        if (uses_cuda(process) && !add_rank(server, process, error))
            return false;
    }
    return server->ranks->len ||
           fail(error,
                "neither pid %d (%s) nor a process below it uses CUDA; name the server's first "
                "process, or wait until it has started",
                root, server->root.name);
}

struct server *server_find(pid_t root, GError **error)
{
    struct server *server = server_new();
    server->processes = process_tree(root);
    if (!find_ranks(server, root, error))
        g_clear_pointer(&server, server_free);
    return server;
}

void server_free(struct server *server)
{
    g_clear_pointer(&server->processes, g_array_unref);
    g_ptr_array_unref(server->ranks);
    g_free(server);
}

const struct rank *server_first_rank(const struct server *server)
{
    return server->ranks->pdata[0];
}

unsigned server_count(const struct server *server, enum rank_state state)
{
    unsigned count = 0;
    FOR_EACH_RANK (rank, server)
        count += rank->state == state;
    return count;
}

uint64_t server_host_bytes(const struct server *server)
{
    uint64_t bytes = server->shared_bytes;
    for (guint i = 0; i < server->processes->len; i++) {
        pid_t pid = g_array_index(server->processes, struct process_stat, i).pid;
        bytes += MAX(process_status_number(pid, "RssAnon:"), 0) * KIB;
        bytes += MAX(process_status_number(pid, "VmSwap:"), 0) * KIB;
    }
    return bytes;
}

bool server_has_live_rank(const struct server *server)
{
    FOR_EACH_RANK (rank, server)
        if (process_driver_thread(rank->process.pid) != DRIVER_THREAD_NONE)
            return true;
    return false;
}

const struct rank *server_notice_ends(struct server *server)
{
    const struct rank *first = NULL;
    FOR_EACH_RANK (rank, server) {
        if (process_driver_thread(rank->process.pid) == DRIVER_THREAD_NONE) {
            rank->state = RANK_GONE;
            first = first ?: rank;
        }
    }
    return first;
}

static bool has_rank(const struct server *server, pid_t pid)
{
    FOR_EACH_RANK (rank, server)
        if (rank->process.pid == pid)
            return true;
    return false;
}

bool server_find_late_rank(const struct server *server, struct process_stat *late)
{
    g_autoptr(GArray) tree = process_tree(server->root.pid);
    for (guint i = 0; i < tree->len; i++) {
        *late = g_array_index(tree, struct process_stat, i);
        if (!has_rank(server, late->pid) && uses_cuda(late))
            return true;
    }
    return false;
}

bool server_claim(struct server *server, GError **error)
{
    FOR_EACH_RANK (rank, server) {
        /*
         * Only those who may act on the process can open this folder, and the lock on it ends with
         * the process.
         */
        g_autofree char *path = g_strdup_printf("/proc/%d/fd", rank->process.pid);
        rank->claim = open(path, O_RDONLY | O_CLOEXEC);
        if (flock(rank->claim, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
            return fail(error, "another ckscope command is acting on pid %d; wait for it to end",
                        rank->process.pid);
    }
    return true;
}

static bool holds_gpu_files(pid_t pid, bool forked_only)
{
    g_autoptr(GArray) files = process_open_files(pid);
    for (guint i = 0; i < files->len; i++) {
        if (!path_is_gpu_file(g_array_index(files, struct open_file, i).path))
            continue;
        g_autoptr(GArray) mappings = process_mappings(pid);
        return !forked_only || (mappings && mappings_find(mappings, DRIVER_PREFIX));
    }
    return false;
}

const struct process_stat *server_find_gpu_holder(const struct server *server, bool forked_only)
{
    for (guint i = 0; i < server->processes->len; i++) {
        const struct process_stat *process =
            &g_array_index(server->processes, struct process_stat, i);
        if (!process_driver_thread(process->pid) && !is_ours(process) &&
            holds_gpu_files(process->pid, forked_only))
            return process;
    }
    return NULL;
}
