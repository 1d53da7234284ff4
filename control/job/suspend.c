#include "control/job/suspend.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "control/job/gpu_space.h"
#include "control/job/move.h"
#include "control/job/ready.h"
#include "control/job/space.h"
#include "control/server/store_listing.h"

static bool has_no_other_gpu_holder(const struct job *job, GError **error)
{
    const struct process_stat *holder =
        job->options.force ? NULL : server_find_gpu_holder(job->server, true);
    return !holder ||
           fail(error,
                "pid %d (%s) holds the GPU's files and cannot be checkpointed, as happens to a "
                "child forked after CUDA started; end it, start workers with 'spawn', or leave it "
                "as it is with --force",
                holder->pid, holder->name);
}

bool suspend_has_space(struct job *job, const char *snapshot, GError **error)
{
    FOR_EACH_RANK (rank, job->server) {
        if (rank->state != RANK_CHECKPOINTED && !rank->is_measured) {
            job_note(job,
                     "NVML does not list pid %d, so the room for its GPU memory is not checked",
                     rank->process.pid);
            break;
        }
    }
    return job->options.force || space_on_host(job->server, snapshot, error);
}

static bool move_or_roll_back(struct job *job, enum rank_state goal, GError **error)
{
    g_autoptr(GArray) before = move_save_states(job->server);
    if (move_all(job, goal, error))
        return true;
    move_roll_back(job, before, error);
    return false;
}

static bool is_already(const struct job *job, enum rank_state state, const char *word)
{
    if (server_count(job->server, state) < job->server->ranks->len)
        return false;
    job_note(job, "pid %d is %s already", job->server->root.pid, word);
    return true;
}

static bool suspend(struct job *job, GError **error)
{
    const struct gpus *gpus;
    return job_begin(job, TRANSITION_SUSPEND, error) && job_claim_ranks(job, &gpus, error) &&
           move_has_same_ranks(job->server, RANK_CHECKPOINTED, error) &&
           (is_already(job, RANK_CHECKPOINTED, "suspended") ||
            (has_no_other_gpu_holder(job, error) && suspend_has_space(job, NULL, error) &&
             move_or_roll_back(job, RANK_CHECKPOINTED, error)));
}

static bool has_store_files(const struct server *server, GError **error)
{
    FOR_EACH_RANK (rank, server) {
        for (guint i = 0; i < rank->store_files->len; i++) {
            const struct rank_store_file *file =
                &g_array_index(rank->store_files, struct rank_store_file, i);
            /* A link is followed in the process's own root, which only that process can do. */
            if (g_file_test(file->our_path, G_FILE_TEST_IS_SYMLINK))
                continue;
            int fd = rank_store_file_open(file, file->our_path, error);
            if (fd < 0)
                return false;
            close(fd);
        }
    }
    return true;
}

static bool resume_check(struct job *job, const struct gpus *gpus, GError **error)
{
    struct gpus own = *gpus;
    gpus_keep_those_of(&own, server_first_rank(job->server)->process.pid);
    const char *map = job->options.device_map;
    if (map && !(device_map_parse(map, &own, &own, &job->map, error) &&
                 device_map_is_supported(job->driver->driver.cuda_version, error) &&
                 device_map_complete(&job->map, &own, &own, error)))
        return false;
    return has_store_files(job->server, error) &&
           (job->options.force || space_on_gpus(job->server, &own, &job->map, error));
}

static void close_fd(void *fd)
{
    close(*(int *)fd);
}

/* A rank deletes the files of a plain swap itself, unless they are locked. Returns the fds. */
static GArray *lock_store_files(const struct server *server)
{
    GArray *fds = g_array_new(FALSE, FALSE, sizeof(int));
    g_array_set_clear_func(fds, close_fd);
    FOR_EACH_RANK (rank, server) {
        g_autoptr(GPtrArray) files = store_list_of_rank(rank);
        FOR_EACH (struct listed_file, file, files) {
            int fd = open(file->our_path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
            if (fd < 0)
                continue;
            fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK});
            g_array_append_val(fds, fd);
        }
    }
    return fds;
}

static bool bring_back(struct job *job, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GArray) locks =
        job->options.keep_store ? lock_store_files(job->server) : NULL;
    return move_or_roll_back(job, RANK_RUNNING, error);
}

/* A rank that ends now was resumed, and may be why the server is never ready. The rest run on. */
static bool await_ready_with_all_ranks(struct job *job, GError **error)
{
    g_autoptr(GError) unready = NULL;
    bool is_ready = ready_await(job, &unready);
    const struct rank *ended = server_notice_ends(job->server);
    if (!ended)
        return is_ready || fail(error, "%s", unready->message);
    g_autofree char *now = move_describe_states(job->server);
    return fail(error, "%s%spid %d (%s) ended after its unlock; %s",
                is_ready ? "" : unready->message, is_ready ? "" : "; ", ended->process.pid,
                ended->process.name, now);
}

static bool resume(struct job *job, GError **error)
{
    const struct gpus *gpus;
    return job_begin(job, TRANSITION_RESUME, error) && job_claim_ranks(job, &gpus, error) &&
           (is_already(job, RANK_RUNNING, "running") ||
            (resume_check(job, gpus, error) && bring_back(job, error))) &&
           await_ready_with_all_ranks(job, error);
}

void suspend_name_kept_files(const struct job *job, const struct rank *rank)
{
    for (guint i = 0; i < rank->store_files->len; i++) {
        const struct rank_store_file *file =
            &g_array_index(rank->store_files, struct rank_store_file, i);
        struct stat status;
        if (lstat(file->our_path, &status) == 0 && S_ISREG(status.st_mode))
            job_note(job, "%s is kept, as an image may need it; delete it if none does",
                     file->path);
    }
}

/* Old store files are removed last: freeing them takes long, and the server should not wait. */
static bool run(struct job *job, bool (*transition)(struct job *, GError **), GError **error)
{
    GError *failure = NULL;
    transition(job, &failure);
    bool done = job_end(job, failure, error);
    if (job->server)
        move_remove_old_store_files(job, true);
    if (job->server && !job->options.keep_store)
        FOR_EACH_RANK (rank, job->server)
            if (rank->state == RANK_RUNNING && !rank->setup.reuses_store)
                suspend_name_kept_files(job, rank);
    return done;
}

bool job_suspend(struct job *job, GError **error)
{
    return run(job, suspend, error);
}

bool job_resume(struct job *job, GError **error)
{
    return run(job, resume, error);
}
