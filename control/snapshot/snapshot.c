#include "control/snapshot/snapshot.h"

#include "control/criu/criu.h"
#include "control/job/move.h"
#include "control/job/ready.h"
#include "control/job/space.h"
#include "control/job/suspend.h"
#include "control/server/suspension.h"
#include "control/snapshot/dump.h"
#include "control/snapshot/snapshot_check.h"

static bool prepare(struct job *job, struct snapshot_folder *folder, struct manifest *manifest,
                    GError **error)
{
    job_trace_stage(job->trace, STAGE_CHECK);
    const struct gpus *gpus;
    g_autoptr(Stock) stock = snapshot_check(job, folder, &gpus);
    /* The obstacles would name a rank that started late too, but would call it a forked child. */
    if (!move_has_same_ranks(job->server, RANK_CHECKPOINTED, error) ||
        !job_has_no_obstacle(job, error) || !snapshot_folder_begin(folder, job->server, error))
        return false;
    helper_remove_at_end(job->helper, folder->partial);

    const struct rank *rank = server_first_rank(job->server);
    manifest->driver = g_strdup(job->driver->driver.version);
    manifest->gpus = *gpus;
    gpus_keep_those_of(&manifest->gpus, rank->process.pid);
    manifest->spool = g_strdup(rank->setup.spool);
    manifest->labels = g_strdup(rank->setup.labels);
    job_trace_stage(job->trace, STAGE_HOST_FILES);
    dump_prepare(stock);
    return job_may_go_on(job, error);
}

static bool save_store_files(struct job *job, const struct snapshot_folder *folder, GError **error)
{
    job_trace_stage(job->trace, STAGE_SAVE);
    g_autofree char *parent = g_path_get_dirname(folder->path);
    /* Only now is it known how much of the GPU's memory is not zeros. */
    return (job->options.force || space_on_host(job->server, parent, error)) &&
           snapshot_folder_add_store_files(folder, job, error);
}

/* The server has ended, and the snapshot has its store files. */
static void clean_up_after(const struct job *job)
{
    FOR_EACH_RANK (rank, job->server) {
        suspension_forget(rank);
        if (rank->owns_store_files)
            store_files_remove(rank->store_files, false);
        suspend_name_kept_files(job, rank);
    }
}

/* A rank that stays suspended has seen our dump, which must not pass for another's image. */
static void disregard_own_dump(struct job *job)
{
    if (!server_count(job->server, RANK_CHECKPOINTED) || !server_has_live_rank(job->server))
        return;
    server_read_states(job->server, job->helper, job->options.timeout_ns);
    FOR_EACH_RANK (rank, job->server)
        if (rank->state == RANK_CHECKPOINTED && rank->owns_store_files)
            suspension_save(rank);
}

static bool take(struct job *job, struct snapshot_folder *folder, GError **error)
{
    g_autoptr(Manifest) manifest = manifest_new();
    if (!prepare(job, folder, manifest, error))
        return false;
    g_autoptr(GArray) before = move_save_states(job->server);
    if (!move_all(job, RANK_CHECKPOINTED, error) || !save_store_files(job, folder, error) ||
        !dump_tree(job, folder, manifest, error)) {
        move_roll_back(job, before, error);
        return false;
    }
    if (!job->options.leave_running) {
        if (!server_has_live_rank(job->server)) {
            clean_up_after(job);
            return true;
        }
        job_note(job, "CRIU has not ended the server, so it is put back; see its configuration");
    }
    if (move_back(job, before, error))
        return true;
    g_prefix_error(error, "the snapshot is whole, but the server is not as it was: ");
    return false;
}

/* The hook comes ahead of the checks, since it may be what removes an obstacle. */
static bool take_between_hooks(struct job *job, struct snapshot_folder *folder, GError **error)
{
    if (!criu_require(error) || !job_begin(job, TRANSITION_SNAPSHOT, error) ||
        !server_claim(job->server, error))
        return false;
    pid_t root = job->server->root.pid;
    bool done = hook_run(job, BEFORE_SNAPSHOT(job->options.before_snapshot), root, error) &&
                take(job, folder, error);
    disregard_own_dump(job);
    g_autoptr(GError) asleep = NULL;
    if (server_has_live_rank(job->server) &&
        !hook_run(job, AFTER_RESTORE(job->options.after_restore), root, done ? error : &asleep))
        done = false;
    if (asleep)
        job_note(job, "%s", asleep->message);
    return done;
}

static bool only_check(struct job *job, struct snapshot_folder *folder, GError **error)
{
    const struct gpus *gpus;
    if (!job_find(job, error))
        return false;
    stock_free(snapshot_check(job, folder, &gpus));
    return true;
}

bool job_snapshot(struct job *job, GError **error)
{
    if (!criu_check_options(job, error))
        return false;
    struct snapshot_folder folder = {0};
    GError *failure = NULL;
    (job->options.only_checks ? only_check : take_between_hooks)(job, &folder, &failure);
    bool done = job_end(job, failure, error);
    snapshot_folder_clear(&folder);
    if (job->server)
        move_remove_old_store_files(job, false);
    return done;
}
