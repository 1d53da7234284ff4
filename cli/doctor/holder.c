/* Which process holds the GPU, when the one that the user named does not. */
#include "cli/doctor/checks.h"
#include "cli/doctor/verdict.h"
#include "control/server/server.h"

pid_t find_in_container(pid_t inner_pid)
{
    g_autoptr(GArray) all = process_tree(1);
    for (guint i = 0; i < all->len; i++) {
        pid_t pid = g_array_index(all, struct process_stat, i).pid;
        if (pid != inner_pid && process_status_number(pid, "NSpid:") == inner_pid &&
            process_driver_thread(pid))
            return pid;
    }
    return 0;
}

static char *read_program(pid_t pid)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", pid);
    return g_file_read_link(link, NULL);
}

/* A fork inherits its parent's program and libcuda, and none of its threads. */
static pid_t find_forker(const struct process_stat *process)
{
    g_autofree char *program = read_program(process->pid);
    struct process_stat above;
    for (pid_t pid = process->parent; process_stat(pid, &above); pid = above.parent) {
        g_autofree char *its_program = read_program(pid);
        if (g_strcmp0(program, its_program) != 0)
            break;
        if (process_driver_thread(pid))
            return pid;
    }
    return 0;
}

static void name_ranks(const struct server *server)
{
    g_autoptr(GString) pids = g_string_new(NULL);
    FOR_EACH_RANK (rank, server)
        g_string_append_printf(pids, "%s%d", pids->len ? ", " : "", rank->process.pid);
    verdict_warning("state",
                    "give cuda-checkpoint and the doctor those pids; 'ckscope status' and "
                    "'suspend' take this one",
                    "none: it does not hold the GPU; below it, these do: %s", pids->str);
}

void explain_other_holder(const struct process_stat *process, const struct setup *setup)
{
    g_autoptr(Server) server = server_find(process->pid, NULL);
    if (server) {
        name_ranks(server);
        return;
    }
    pid_t forker = setup->driver ? find_forker(process) : 0;
    if (forker) {
        verdict_warning("state",
                        "name that process. A fork made after cuInit keeps the GPU's files open, "
                        "which CRIU refuses: start workers with 'spawn', or before CUDA",
                        "none: it has no thread of the driver's, and is a fork of pid %d, which "
                        "holds the GPU, or a worker that has yet to call cuInit",
                        forker);
        return;
    }
    pid_t outer = find_in_container(process->pid);
    if (outer)
        verdict_warning("state", "name a process by the pid that it has here",
                        "none: it does not hold the GPU; a CUDA process that has this pid in its "
                        "container is pid %d",
                        outer);
    else
        verdict_warning("state", "name the worker that uses the GPU, or wait until it has started",
                        "none: it has not %s", setup->driver ? "called cuInit" : "loaded libcuda");
}
