/*
 * `restore`: CRIU's restore, and resume. The driver starts while CRIU reads its image. So the GPUs
 * are checked at CRIU's first hook only if the driver has answered by then, and in any case at the
 * last that can be refused, when no thread of the server has run yet.
 */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "control/criu/read_ahead.h"
#include "control/job/move.h"
#include "control/job/ready.h"
#include "control/server/pids.h"
#include "control/snapshot/restore_check.h"
#include "control/snapshot/restore_gpus.h"
#include "control/snapshot/tree_files.h"

struct restore {
    struct job *job;
    const struct manifest *manifest;
    const char *snapshot; /* absolute */
    uint64_t image_bytes;
    pid_t root; /* once it exists */
};

static bool begin(struct restore *restore, GError **error)
{
    struct job *job = restore->job;
    const struct manifest *manifest = restore->manifest;
    struct tracer_start start = {
        .command = TRANSITION_RESTORE,
        .root = &manifest->server->root,
        .driver = manifest->driver,
        .labels = manifest->labels,
        .spool = manifest->spool,
    };
    if (!job_begin_transition(job, start, error))
        return false;
    pids_keep_clear(manifest->ids);
    return job_start_driver(job, manifest->driver, error) &&
           restore_check_host(job, manifest, restore->snapshot, error);
}

static bool on_hook(const char *hook, void *data, GError **error)
{
    struct restore *restore = data;
    struct job *job = restore->job;
    if (g_str_equal(hook, "pre-restore") && helper_wait(job->helper, job->first_gpus, 0) &&
        !restore_check_gpus(job, restore->manifest, &job->first_gpus->gpus, error))
        return false;

    /* Only a tree with namespaces has a hook between these two stages. */
    if (g_str_equal(hook, "setup-namespaces"))
        tracer_stage(job->tracer, STAGE_CRIU_TREE);
    if (g_str_equal(hook, "pre-restore") || g_str_equal(hook, "post-setup-namespaces"))
        tracer_stage(job->tracer, STAGE_CRIU_MEMORY);
    if (!g_str_equal(hook, "post-restore"))
        return true;

    tracer_set_bytes(job->tracer, restore->image_bytes);
    tracer_stage(job->tracer, STAGE_DRIVER_START);
    if (!job_await_init(job, error))
        return false;
    tracer_stage(job->tracer, STAGE_CHECK);
    const struct gpus *gpus = job_read_gpus(job, error);
    if (!gpus || !restore_check_gpus(job, restore->manifest, gpus, error))
        return false;
    tracer_stage(job->tracer, STAGE_CRIU_RESUME);
    return true;
}

static void close_fd(void *fd)
{
    close(*(int *)fd);
}

static bool bring_back_tree(struct restore *restore, GError **error)
{
    g_autofree char *images = g_build_filename(restore->snapshot, SNAPSHOT_IMAGES, NULL);
    restore->image_bytes = criu_image_bytes(images);
    read_ahead_start(images);

    g_autoptr(GPtrArray) options = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) fds = g_array_new(FALSE, FALSE, sizeof(int));
    g_array_set_clear_func(fds, close_fd);
    g_ptr_array_add(options, g_strdup("--restore-detached"));
    for (char **option = restore->manifest->criu_options; *option; option++)
        g_ptr_array_add(options, g_strdup(*option));

    const char *trace = restore->job->options.trace;
    g_autofree char *log = trace ? g_build_filename(trace, "restore.log", NULL) : NULL;
    struct criu_run run = {
        .action = "restore",
        .images = images,
        .options = options,
        .fds = fds,
        .bytes = restore->image_bytes,
        .log_to = log,
        .on_hook = on_hook,
        .data = restore,
    };
    if (!tree_files_hand_over(restore->manifest, restore->snapshot, &run, error))
        return false;
    tracer_stage(restore->job->tracer, STAGE_CRIU_TREE);
    bool restored = criu_run(restore->job, &run, error);
    /* CRIU cleans up after itself, unless it was killed. */
    restore->root = restored || run.was_killed ? run.root : 0;
    return restored;
}

static void recall_rank(struct rank *rank, const struct server *recorded)
{
    rank->state = RANK_CHECKPOINTED;
    rank_read_checkpoint(rank);
    FOR_EACH_RANK (then, recorded) {
        if (then->inner_pid == rank->inner_pid) {
            rank->is_measured = then->is_measured;
            g_array_append_vals(rank->shares, then->shares->data, then->shares->len);
        }
    }
}

static bool link_store_files(const struct rank *rank, const char *snapshot, GError **error)
{
    for (guint i = 0; i < rank->store_files->len; i++) {
        struct store_file *file = &g_array_index(rank->store_files, struct store_file, i);
        g_autofree char *path =
            g_build_filename(snapshot, SNAPSHOT_STORE, basename(file->path), NULL);
        int fd = store_file_open(file, path, error);
        if (fd < 0)
            return false;
        /* A copy made by root is root's. On a read-only volume this fails, and need not matter. */
        if (rank->user != geteuid())
            (void)!fchown(fd, rank->user, -1);
        close(fd);
        if (!store_file_link(file, path, rank->user, error))
            return false;
    }
    return true;
}

static bool find_ranks(struct restore *restore, GError **error)
{
    struct job *job = restore->job;
    job->server = server_find(restore->root, error);
    if (!job->server || !server_claim(job->server, error))
        return false;
    tracer_add_ranks(job->tracer, job->server);
    unsigned expected = restore->manifest->server->ranks->len;
    if (job->server->ranks->len != expected)
        return fail(error, "%u of the server's %u ranks came back", job->server->ranks->len,
                    expected);
    FOR_EACH_RANK (rank, job->server) {
        recall_rank(rank, restore->manifest->server);
        if (!link_store_files(rank, restore->snapshot, error))
            return false;
    }
    return true;
}

static void unlink_store_files(const struct server *server)
{
    FOR_EACH_RANK (rank, server)
        for (guint i = 0; i < rank->store_files->len; i++)
            store_file_unlink(&g_array_index(rank->store_files, struct store_file, i));
}

/* Half a server is of no use, and would keep its pids from the next try. */
static void end_tree(pid_t root, GError **failure)
{
    g_autoptr(GArray) tree = process_tree(root);
    for (guint i = 0; i < tree->len; i++)
        kill(g_array_index(tree, struct process_stat, i).pid, SIGKILL);
    g_autoptr(GError) cause = g_steal_pointer(failure);
    (void)fail(failure, "%s; the restored processes were ended, and the snapshot is as it was",
               cause->message);
}

static bool bring_back(struct restore *restore, GError **error)
{
    struct job *job = restore->job;
    if (!begin(restore, error))
        return false;
    /* What a failure leaves is ours to reap: a container may have no init that would. */
    prctl(PR_SET_CHILD_SUBREAPER, 1L);
    bool runs = bring_back_tree(restore, error) && find_ranks(restore, error) &&
                move_all(job, RANK_RUNNING, error);
    if (job->server)
        unlink_store_files(job->server);
    if (runs)
        return ready_await(job, error);
    if (restore->root)
        end_tree(restore->root, error);
    pids_reap(restore->manifest->ids);
    return false;
}

bool job_restore(struct job *job, GError **error)
{
    g_autoptr(Manifest) manifest = manifest_load(job->options.snapshot, error);
    if (!manifest || !criu_check(job, error))
        return false;
    g_autofree char *snapshot = realpath(job->options.snapshot, NULL);
    struct restore restore = {.job = job, .manifest = manifest, .snapshot = snapshot};
    GError *failure = NULL;
    bring_back(&restore, &failure);
    return job_end(job, failure, error);
}
