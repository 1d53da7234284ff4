/*
 * `restore`: CRIU's restore, and resume. The driver starts while CRIU reads its image. So the GPUs
 * are checked at CRIU's first hook only if the driver has answered by then, and in any case at the
 * last that can be refused, when no thread of the server has run yet.
 */
#include "control/snapshot/restore.h"

#include <string.h>
#include <unistd.h>

#include "control/files/scratch.h"
#include "control/files/store_io.h"
#include "control/job/move.h"
#include "control/job/ready.h"
#include "control/server/addresses.h"
#include "control/server/pids.h"
#include "control/snapshot/host_memory.h"
#include "control/snapshot/read_ahead.h"
#include "control/snapshot/restore_check.h"
#include "control/snapshot/restore_gpus.h"

struct restore {
    struct job *job;
    const struct placement *placement;
    struct saved *saved;
    GArray *address_map;
    struct restore_plan plan;
    struct criu_run *run;
    struct restored_tree *tree;
};

static bool open_snapshot(struct restore *restore, GError **error)
{
    struct job *job = restore->job;
    const char *name = job->options.snapshot;
    return (restore->address_map = address_map_parse(restore->placement->address_map, error)) &&
           (restore->saved =
                job->supply.data ? saved_open_unfinished(name, error) : saved_open(name, error)) &&
           criu_check_options(job, error);
}

static void close_snapshot(struct restore *restore)
{
    restore_plan_clear(&restore->plan);
    g_clear_pointer(&restore->saved, saved_free);
    g_clear_pointer(&restore->address_map, g_array_unref);
}

static bool has_gpus(struct restore *restore, GError **error)
{
    const struct gpus *gpus = job_read_gpus(restore->job, error);
    return gpus && restore_check_gpus(restore->job, restore->saved->manifest, gpus, error);
}

/* The slow checks are awaited here only if the restore is refused anyway, to name all obstacles. */
static bool check(struct restore *restore, GError **error)
{
    struct job *job = restore->job;
    const struct manifest *manifest = restore->saved->manifest;
    pids_keep_clear(manifest->ids);
    if (!job_start_driver(job, manifest->driver, error))
        return false;
    restore_check(job, restore->saved, restore->address_map, &restore->plan);
    if (!job->options.only_checks && !job->obstacles->len)
        return true;

    GError *obstacle = NULL;
    restore_check_finish(&restore->plan);
    if (!job_await_init(job, &obstacle) || !has_gpus(restore, &obstacle)) {
        if (obstacle->code == STATUS_USAGE) {
            g_propagate_error(error, obstacle);
            return false;
        }
        obstacles_take(job->obstacles, "gpu", &obstacle);
    }
    return true;
}

static bool passes_slow_checks(struct restore *restore, GError **error)
{
    return restore_check_finish(&restore->plan) || job_has_no_obstacle(restore->job, error);
}

/* CRIU has built the processes, and none of their threads has run. */
static bool complete_tree(struct restore *restore, GError **error)
{
    struct job *job = restore->job;
    job_trace_set_bytes(job->trace, restore->plan.image_bytes);
    if (restore->plan.memory_bytes) {
        job_trace_stage(job->trace, STAGE_HOST_MEMORY);
        if (!host_memory_restore(restore->saved, restore->run->root, error))
            return false;
        job_trace_set_bytes(job->trace, restore->plan.memory_bytes);
    }
    job_trace_stage(job->trace, STAGE_HOST_FILES);
    if (!passes_slow_checks(restore, error))
        return false;
    job_trace_stage(job->trace, STAGE_DRIVER_START);
    if (!job_await_init(job, error))
        return false;
    job_trace_stage(job->trace, STAGE_CHECK);
    if (!has_gpus(restore, error))
        return false;
    job_trace_stage(job->trace, STAGE_CRIU_RESUME);
    return true;
}

static bool on_hook(const char *hook, void *data, GError **error)
{
    struct restore *restore = data;
    struct job *job = restore->job;
    if (g_str_equal(hook, "pre-restore") && helper_wait(job->helper, job->first_gpus, 0) &&
        !restore_check_gpus(job, restore->saved->manifest, &job->first_gpus->gpus, error)) {
        job_trace_stage(job->trace, STAGE_CHECK); /* which is what failed */
        return false;
    }

    /* Only a tree with namespaces has a hook between these two stages. */
    if (g_str_equal(hook, "setup-namespaces"))
        job_trace_stage(job->trace, STAGE_CRIU_TREE);
    if (g_str_equal(hook, "pre-restore") || g_str_equal(hook, "post-setup-namespaces"))
        job_trace_stage(job->trace, STAGE_CRIU_MEMORY);
    return !g_str_equal(hook, "post-restore") || complete_tree(restore, error);
}

static bool hand_over(struct restore *restore, struct criu_run *run, GError **error)
{
    struct restore_plan *plan = &restore->plan;
    for (int number = STDIN_FILENO; number <= STDERR_FILENO; number++) {
        g_autofree char *key = g_strdup_printf(IMAGE_STREAM_KEY, number);
        if (plan->streams >> number & 1 &&
            !criu_pass_fd(run, restore->placement->streams[number], key, error))
            return false;
    }
    return restore_files_put_back(plan->files, restore->saved, plan->image, run, error) &&
           (!plan->image || image_files_write(plan->image, run->images, error));
}

static bool run_criu(struct restore *restore, const char *images, GError **error)
{
    struct job *job = restore->job;
    g_autofree char *log =
        job->options.trace ? g_build_filename(job->options.trace, "restore.log", NULL) : NULL;
    g_autoptr(CriuRun) run = restore->run = criu_run_new("restore", images);
    run->bytes = restore->plan.image_bytes;
    run->log_to = log;
    run->leaves_session = restore->plan.image && !image_files_need_terminal(restore->plan.image);
    run->on_hook = on_hook;
    run->data = restore;
    criu_add(run, "--restore-detached");
    for (char **option = restore->saved->manifest->criu_options; *option; option++)
        criu_add(run, "%s", *option);
    job_trace_stage(job->trace, STAGE_CRIU_TREE);
    bool restored = hand_over(restore, run, error) && criu_run(job, run, error);
    restore->tree->root = run->root;
    return restored;
}

static bool bring_back_tree(struct restore *restore, GError **error)
{
    g_autofree char *images = g_build_filename(restore->saved->held, SNAPSHOT_IMAGES, NULL);
    g_autofree char *edited = restore->plan.image ? scratch_create(SIZE_MAX, error) : NULL;
    if (restore->plan.image && !edited)
        return false;
    if (edited)
        helper_remove_at_end(restore->job->helper, edited);

    struct read_ahead *ahead = read_ahead_start(restore->saved);
    bool restored = run_criu(restore, edited ?: images, error);
    read_ahead_stop(ahead);
    if (edited)
        scratch_remove(edited);
    /* Damage explains a failure better than what CRIU made of it. */
    GError *damage = NULL;
    if (!passes_slow_checks(restore, &damage)) {
        g_clear_error(error);
        g_propagate_error(error, damage);
    }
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
        struct rank_store_file *file = &g_array_index(rank->store_files, struct rank_store_file, i);
        g_autofree char *path =
            g_build_filename(snapshot, SNAPSHOT_STORE, basename(file->path), NULL);
        if (!rank_store_file_link(file, path, rank->process.pid, error))
            return false;
    }
    return true;
}

static bool find_ranks(struct restore *restore, GError **error)
{
    struct job *job = restore->job;
    const struct server *recorded = restore->saved->manifest->server;
    job->server = server_find(restore->tree->root, error);
    if (!job->server || !server_claim(job->server, error))
        return false;
    job_trace_add_ranks(job->trace, job->server);
    if (job->server->ranks->len != recorded->ranks->len)
        return fail(error, "%u of the server's %u ranks came back", job->server->ranks->len,
                    recorded->ranks->len);
    FOR_EACH_RANK (rank, job->server) {
        recall_rank(rank, recorded);
        if (!link_store_files(rank, restore->saved->path, error))
            return false;
    }
    return true;
}

/* A rank that meets a damaged block ends itself, and says why only in the server's log. */
static void look_for_damage(const struct rank *rank, GError **failure)
{
    for (guint i = 0; i < rank->store_files->len; i++) {
        const struct rank_store_file *file =
            &g_array_index(rank->store_files, struct rank_store_file, i);
        g_autofree char *target = g_file_read_link(file->our_path, NULL);
        GError *damage = NULL;
        if (!store_verify(file->our_path, target ?: file->path, file->header.header_hash,
                          &damage)) {
            g_clear_error(failure);
            g_propagate_error(failure, damage);
        }
    }
}

static bool ranks_await_arrival(const struct server *server)
{
    FOR_EACH_RANK (rank, server)
        for (guint i = 0; i < rank->store_files->len; i++)
            if (!g_array_index(rank->store_files, struct rank_store_file, i).awaits_arrival)
                return false;
    return true;
}

/* The preload of release 1.1.0 would take a block that is yet to arrive for damage. */
static bool is_supplied(struct job *job, GError **error)
{
    if (!job->supply.data)
        return true;
    bool waits = !ranks_await_arrival(job->server);
    if (waits)
        job_trace_stage(job->trace, STAGE_FETCH);
    return job->supply.check(job, waits, error);
}

static bool bring_back_ranks(struct restore *restore, GError **error)
{
    struct job *job = restore->job;
    bool is_linked = find_ranks(restore, error) && is_supplied(job, error);
    bool runs = is_linked && move_all(job, RANK_RUNNING, error);
    if (!job->server)
        return false;
    FOR_EACH_RANK (rank, job->server) {
        if (is_linked && !runs && rank->state != RANK_LOCKED && job_may_go_on(job, NULL))
            look_for_damage(rank, error);
        for (guint i = 0; i < rank->store_files->len; i++)
            rank_store_file_unlink(&g_array_index(rank->store_files, struct rank_store_file, i));
    }
    return runs;
}

static bool bring_back(struct restore *restore, GError **error)
{
    struct job *job = restore->job;
    const struct manifest *manifest = restore->saved->manifest;
    struct job_trace_start start = {
        .command = TRANSITION_RESTORE,
        .root = &manifest->server->root,
        .driver = manifest->driver,
        .labels = manifest->labels,
        .spool = manifest->spool,
    };
    if (!job_begin_transition(job, start, error) || !check(restore, error) ||
        !job_has_no_obstacle(job, error))
        return false;
    restore->tree = restored_tree_expect();
    if (bring_back_tree(restore, error) && bring_back_ranks(restore, error)) {
        restore_files_settle(restore->plan.files, true);
        return ready_await(job, error);
    }

    /* Half a server is of no use, and would keep its pids from the next try. */
    if (restored_tree_end(restore->tree)) {
        g_autoptr(GError) cause = g_steal_pointer(error);
        (void)fail(error, "%s; the restored processes were ended, and the snapshot is as it was",
                   cause->message);
    }
    restore_files_settle(restore->plan.files, false);
    return false;
}

static void check_trust(const struct restore *restore)
{
    GError *distrust = NULL;
    if (!restore->job->options.force && !saved_is_trusted(restore->saved, &distrust))
        obstacles_take(restore->job->obstacles, "trust", &distrust);
}

struct restored_tree *job_restore(struct job *job, const struct placement *placement,
                                  GError **error)
{
    struct restore restore = {.job = job, .placement = placement};
    GError *failure = NULL;
    if (open_snapshot(&restore, &failure)) {
        check_trust(&restore);
        if (job_has_no_obstacle(job, &failure))
            bring_back(&restore, &failure);
    }
    close_snapshot(&restore);
    if (!job_end(job, failure, error))
        g_clear_pointer(&restore.tree, restored_tree_free);
    return restore.tree;
}

bool job_check_restore(struct job *job, const struct placement *placement, GError **error)
{
    struct restore restore = {.job = job, .placement = placement};
    bool is_open = open_snapshot(&restore, error);
    if (is_open)
        check_trust(&restore);
    bool is_checked = is_open && check(&restore, error);
    close_snapshot(&restore);
    return is_checked;
}
