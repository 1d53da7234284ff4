#include "control/snapshot/snapshot_check.h"

#include <linux/capability.h>
#include <string.h>
#include <unistd.h>

#include "common/sysfile.h"
#include "control/criu/criu.h"
#include "control/files/scratch.h"
#include "control/job/space.h"
#include "control/job/suspend.h"
#include "control/snapshot/saved.h"

bool snapshot_shares_our_host(const struct server *server)
{
    return process_shares_namespace(server->root.pid, "mnt") &&
           process_shares_namespace(server->root.pid, "net");
}

static void check_root(struct job *job)
{
    const struct process_stat *root = &job->server->root;
    if (root->pid == 1)
        obstacles_add(job->obstacles, "first_process",
                      "pid 1 (%s) is this container's first process, whose pid no restore can get "
                      "back; start the server under an init or a shell, as docker run --init does",
                      root->name);
    else if (root->session == 0)
        obstacles_add(job->obstacles, "session",
                      "pid %d (%s) belongs to a session outside this container; start it with "
                      "setsid",
                      root->pid, root->name);
    /* A user who gives CRIU options may have told it about the container's mounts and network. */
    if (!snapshot_shares_our_host(job->server) && !*job->options.criu_options &&
        !job->options.force)
        obstacles_add(job->obstacles, "namespace",
                      "pid %d (%s) has mounts or a network of its own, which CRIU cannot bring "
                      "back by itself; run ckscope in there, as after 'nsenter --all --target %d'",
                      root->pid, root->name, root->pid);
    if (snapshot_shares_our_host(job->server) && !process_shares_namespace(root->pid, "user"))
        obstacles_add(job->obstacles, "namespace",
                      "pid %d (%s) has a user namespace of its own, in which CRIU cannot read a "
                      "snapshot; start it outside that namespace",
                      root->pid, root->name);
}

/* CRIU saves a process of any other session, but cannot bring it back into the tree. */
static bool is_session_of(const struct server *server, pid_t session)
{
    bool is_known = session == server->root.session;
    for (guint i = 0; i < server->processes->len; i++)
        is_known |= g_array_index(server->processes, struct process_stat, i).pid == session;
    return is_known;
}

static void check_process(struct job *job, const struct process_stat *process)
{
    int64_t debugger = process_status_number(process->pid, "TracerPid:");
    bool is_another_users = process_status_number(process->pid, "Uid:") != getuid() ||
                            process_status_number(process->pid, "Gid:") != getgid();
    if (process->pid == getpid() && job->server->root.pid != 1)
        obstacles_add(
            job->obstacles, "inside",
            "this command is itself below pid %d (%s), and would be saved with it; run it "
            "from another shell",
            job->server->root.pid, job->server->root.name);
    if (!is_session_of(job->server, process->session))
        obstacles_add(job->obstacles, "session",
                      "pid %d (%s) is in a session that would not come back; end it, or put "
                      "setsid before the shell that starts both it and the server",
                      process->pid, process->name);
    if (debugger > 0)
        obstacles_add(job->obstacles, "debugger", "pid %d (%s) is traced by pid %d; end that",
                      process->pid, process->name, (pid_t)debugger);
    if (is_another_users && process_is_alive(process->pid) && geteuid() == 0 &&
        !have_capability(CAP_SYS_RESOURCE))
        obstacles_add(job->obstacles, "privileges",
                      "pid %d (%s) is another user's, for which CRIU needs CAP_SYS_RESOURCE; give "
                      "the container that, or run the server as root",
                      process->pid, process->name);
}

/*
 * After a failure the ranks must go back onto their GPUs, so the free memory there must be known.
 */
static void check_gpus(struct job *job, const struct gpus *all)
{
    struct gpus own = *all;
    gpus_keep_those_of(&own, server_first_rank(job->server)->process.pid);
    FOR_EACH_GPU (gpu, &own)
        FOR_EACH_RANK (rank, job->server)
            if ((gpu->is_split || !gpu->total_bytes) && rank_may_be_on(rank, gpu))
                obstacles_add(job->obstacles, "gpu",
                              "the free memory of GPU %d is unknown, as under MIG, so the server "
                              "could not be put back safely; go on with --force, here and in each "
                              "restore",
                              (int)(gpu - own.list));
}

static bool is_within(const char *path, const char *folder)
{
    return path && g_str_has_prefix(path, folder) && strchr("/", path[strlen(folder)]);
}

/* Each of these would be copied into the snapshot once more, and put back over itself. */
static bool check_carried(struct job *job, const char *snapshot)
{
    guint known = job->obstacles->len;
    for (char **path = job->options.carried; path && *path; path++) {
        bool holds_ours = is_within(snapshot, *path) || g_str_equal(*path, "/");
        FOR_EACH_RANK (rank, job->server)
            holds_ours |=
                is_within(rank->setup.store, *path) || is_within(rank->setup.spool, *path);
        if (holds_ours)
            obstacles_add(job->obstacles, "carry",
                          "--carry %s has the snapshot, the store or the spool in it; name the "
                          "server's own files or folders below it",
                          *path);
    }
    return job->obstacles->len == known;
}

/* It is no obstacle, since a snapshot may be moved or pushed before its restore. */
static void warn_of_closed_folder(struct job *job, const char *parent)
{
    FOR_EACH_RANK (rank, job->server) {
        struct rights *user = rank->setup.store ? process_rights(rank->process.pid) : NULL;
        bool is_closed = user && rights_forbid_entry(user, parent);
        g_clear_pointer(&user, rights_free);
        if (is_closed) {
            job_note(job, "a restore will be refused, since " CLOSED_TO_SERVER, rank->user, parent);
            return;
        }
    }
}

struct stock *snapshot_check(struct job *job, struct snapshot_folder *folder,
                             const struct gpus **gpus)
{
    struct server *server = job->server;
    GError *error = NULL;
    criu_check_host(job);
    check_root(job);
    for (guint i = 0; i < server->processes->len; i++)
        check_process(job, &g_array_index(server->processes, struct process_stat, i));
    /* LTTng may not be loaded yet, but our own checkpoint would load it. */
    FOR_EACH_RANK (rank, server)
        if (rank->setup.sink == SETUP_LTTNG || rank->setup.has_loaded_lttng)
            obstacles_add(job->obstacles, "lttng",
                          "pid %d (%s) traces with LTTng, which CRIU cannot save; start it with "
                          "CKSCOPE_SPOOL=DIR, or with CKSCOPE_TRACE=0",
                          rank->process.pid, rank->process.name);
    if (job->options.snapshot && !snapshot_folder_check(folder, job->options.snapshot, &error))
        obstacles_take(job->obstacles, "folder", &error);

    bool can_carry = check_carried(job, folder->path);
    bool has_ranks = job_read_ranks(job, gpus, &error);
    obstacles_take(job->obstacles, "driver", &error);
    FOR_EACH_RANK (rank, server)
        if (has_ranks && !rank_can_move(rank, &error))
            obstacles_take(job->obstacles, "rank", &error);

    if (has_ranks && !job->options.force)
        check_gpus(job, *gpus);

    struct stock *stock = stock_take(server, can_carry ? job->options.carried : NULL);
    obstacles_move(job->obstacles, stock->obstacles);
    server->shared_bytes = stock->shared_bytes + holdings_copied_bytes(stock->holdings);
    g_autofree char *parent = folder->path ? nearest_existing_parent(folder->path) : NULL;
    if (parent)
        warn_of_closed_folder(job, parent);
    if (parent && !job->options.only_checks)
        snapshot_folder_remove_abandoned(folder);
    if (has_ranks && !suspend_has_space(job, parent, &error))
        obstacles_take(job->obstacles, "room", &error);
    return stock;
}
