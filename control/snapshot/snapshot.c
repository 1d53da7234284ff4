/* `snapshot`: suspend, and CRIU's dump. */
#include <unistd.h>

#include "control/criu/criu.h"
#include "control/job/move.h"
#include "control/job/suspend.h"
#include "control/server/pids.h"
#include "control/server/suspension.h"
#include "control/snapshot/snapshot_folder.h"
#include "control/snapshot/tree_files.h"

/* Enough for a library that was upgraded under the running server, and so counts as deleted. */
#define LARGEST_DELETED_FILE "64M"

struct snapshot {
    struct job *job;
    struct snapshot_folder folder;
    struct manifest *manifest;
    char *images;
};

static bool uses_io_uring(pid_t pid)
{
    g_autoptr(GArray) files = process_open_files(pid);
    for (guint i = 0; i < files->len; i++)
        if (g_str_equal(g_array_index(files, struct open_file, i).path, "anon_inode:[io_uring]"))
            return true;
    return false;
}

/* CRIU's log does not name io_uring, and LTTng would be loaded by our own checkpoint. */
static bool can_be_dumped(const struct server *server, GError **error)
{
    for (guint i = 0; i < server->processes->len; i++) {
        const struct process_stat *process =
            &g_array_index(server->processes, struct process_stat, i);
        if (uses_io_uring(process->pid))
            return fail(error,
                        "pid %d (%s) uses io_uring, which CRIU cannot dump; turn it off, as "
                        "UV_USE_IO_URING=0 does for uvloop and Node",
                        process->pid, process->name);
    }
    FOR_EACH_RANK (rank, server)
        if (rank->setup.sink == SETUP_LTTNG)
            return fail(error,
                        "pid %d (%s) traces with LTTng, which CRIU cannot dump; start it with "
                        "CKSCOPE_SPOOL=DIR, or with CKSCOPE_TRACE=0",
                        rank->process.pid, rank->process.name);
    return true;
}

static bool check(struct snapshot *snapshot, GError **error)
{
    struct job *job = snapshot->job;
    const struct gpus *gpus;
    if (!criu_check(job, error) || !job_begin(job, TRANSITION_SNAPSHOT, error) ||
        !can_be_dumped(job->server, error) ||
        !snapshot_folder_begin(&snapshot->folder, job->options.snapshot, job->server, error))
        return false;
    helper_remove_at_end(job->helper, snapshot->folder.partial);
    if (!job_claim_ranks(job, &gpus, error))
        return false;
    snapshot->images = g_build_filename(snapshot->folder.partial, SNAPSHOT_IMAGES, NULL);
    snapshot->manifest->driver = g_strdup(job->driver->driver.version);
    snapshot->manifest->gpus = *gpus;
    gpus_keep_those_of(&snapshot->manifest->gpus, server_first_rank(job->server)->process.pid);
    snapshot->manifest->spool = g_strdup(server_first_rank(job->server)->setup.spool);
    snapshot->manifest->labels = g_strdup(server_first_rank(job->server)->setup.labels);
    snapshot->manifest->criu_options = criu_options_for_restore(job->options.criu_options);
    return suspend_check(job, snapshot->folder.partial, error);
}

/* At post-dump the image is whole and the tree still frozen. If this fails, CRIU lets it run on. */
static bool on_hook(const char *hook, void *data, GError **error)
{
    struct snapshot *snapshot = data;
    struct job *job = snapshot->job;
    if (!g_str_equal(hook, "post-dump"))
        return true;
    tracer_set_bytes(job->tracer, criu_image_bytes(snapshot->images));
    tracer_stage(job->tracer, STAGE_SAVE);
    job_progress(job, "syncing");
    pid_t root = job->server->root.pid;
    pids_of_tree(root, snapshot->manifest->ids);
    if (!tree_files_save(root, snapshot->folder.partial, snapshot->manifest, error) ||
        !snapshot_folder_commit(&snapshot->folder, snapshot->manifest, job->server, error))
        return false;
    tracer_stage(job->tracer, STAGE_CRIU_EXIT);
    return true;
}

static bool dump(struct snapshot *snapshot, GError **error)
{
    struct job *job = snapshot->job;
    g_autoptr(GPtrArray) options = g_ptr_array_new_with_free_func(g_free);
    int seconds = round_up(job->options.timeout_ns, NS_PER_S) / NS_PER_S;
    g_ptr_array_add(options, g_strdup_printf("--tree=%d", job->server->root.pid));
    g_ptr_array_add(options, g_strdup_printf("--timeout=%d", seconds));
    g_ptr_array_add(options, g_strdup("--ghost-limit=" LARGEST_DELETED_FILE));
    if (job->options.leave_running)
        g_ptr_array_add(options, g_strdup("--leave-running"));

    g_autofree char *log = g_build_filename(snapshot->folder.path, "dump.log", NULL);
    struct criu_run run = {
        .action = "dump",
        .images = snapshot->images,
        .options = options,
        .bytes = server_host_bytes(job->server),
        .log_to = log,
        .on_hook = on_hook,
        .data = snapshot,
    };
    tracer_stage(job->tracer, STAGE_CRIU_DUMP);
    return criu_run(job, &run, error);
}

static bool save_store_files(struct snapshot *snapshot, GError **error)
{
    tracer_stage(snapshot->job->tracer, STAGE_SAVE);
    return snapshot_folder_add_store_files(&snapshot->folder, snapshot->job, error);
}

/* The server has ended, and the snapshot has its store files. */
static void clean_up_after(const struct server *server)
{
    FOR_EACH_RANK (rank, server) {
        suspension_forget(rank);
        if (rank->owns_store_files)
            store_files_remove(rank->store_files, false);
    }
}

/* CRIU's configuration files can tell it to leave the tree alive. */
static bool has_survived(const struct server *server)
{
    FOR_EACH_RANK (rank, server)
        if (process_driver_thread(rank->process.pid) != DRIVER_THREAD_NONE)
            return true;
    return false;
}

static bool take(struct snapshot *snapshot, GError **error)
{
    struct job *job = snapshot->job;
    if (!check(snapshot, error))
        return false;
    g_autoptr(GArray) before = move_save_states(job->server);
    if (!move_all(job, RANK_CHECKPOINTED, error) || !save_store_files(snapshot, error) ||
        !dump(snapshot, error)) {
        move_roll_back(job, before, error);
        return false;
    }
    if (!job->options.leave_running) {
        if (!has_survived(job->server)) {
            clean_up_after(job->server);
            return true;
        }
        job_note(job, "CRIU has not ended the server, so it is put back; see its configuration");
    }
    if (move_back(job, before, error))
        return true;
    g_prefix_error(error, "the snapshot is whole, but the server stays suspended: ");
    return false;
}

bool job_snapshot(struct job *job, GError **error)
{
    g_autoptr(Manifest) manifest = manifest_new();
    struct snapshot snapshot = {.job = job, .manifest = manifest};
    GError *failure = NULL;
    take(&snapshot, &failure);
    bool done = job_end(job, failure, error);
    snapshot_folder_clear(&snapshot.folder);
    g_free(snapshot.images);
    if (job->server)
        move_remove_old_store_files(job, false);
    return done;
}
