#include "control/job/job.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "analysis/names/names.h"
#include "common/clock.h"
#include "common/driver_version.h"
#include "control/server/suspension.h"

#define ENOUGH_FILES 65536
#define USUAL_FILES 4000

/* For timeouts: slower than any disk or network that a checkpoint is worth making on. */
#define SLOWEST_BYTES_PER_S 50e6

struct job job_new(struct job_options options)
{
    /* A snapshot and a restore have an fd for each of the server's files. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = MAX(files.rlim_cur, MIN(files.rlim_max, ENOUGH_FILES));
        setrlimit(RLIMIT_NOFILE, &files);
    }
    /* Once there are threads, each doubling of the table of fds waits for an RCU grace period. */
    close(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, USUAL_FILES));
    return (struct job){.options = options, .obstacles = obstacles_new()};
}

bool job_has_no_obstacle(struct job *job, GError **error)
{
    g_auto(GStrv) lines = obstacles_describe(job->obstacles);
    guint count = g_strv_length(lines);
    for (guint i = 0; i + 1 < count; i++)
        job_note(job, "%s", lines[i]);
    return !count || fail(error, "%s", lines[count - 1]);
}

void job_progress(const struct job *job, const char *detail)
{
    if (!job->trace)
        return;
    g_autofree char *line = g_strjoin(": ", job_trace_current_stage(job->trace), detail, NULL);
    job->options.observer.progress(line);
}

void job_note(const struct job *job, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    job->options.observer.note(line);
}

bool job_may_go_on(const struct job *job, GError **error)
{
    return !job->trace || !job->options.observer.is_interrupted() || fail(error, "interrupted");
}

int64_t job_time_for(const struct job *job, uint64_t bytes)
{
    return job->options.timeout_ns + (int64_t)MIN(bytes / SLOWEST_BYTES_PER_S, 1e6) * NS_PER_S;
}

bool job_wait(struct job *job, const struct reply *reply, int64_t deadline, const char *detail)
{
    while (!helper_wait(job->helper, reply, PROGRESS_INTERVAL_MS * NS_PER_MS)) {
        g_autofree char *arrival = job->supply.data ? job->supply.describe(job) : NULL;
        job->supply.waited_ns += arrival ? PROGRESS_INTERVAL_MS * NS_PER_MS : 0;
        if (helper_has_died(job->helper) || monotonic_ns() - job->supply.waited_ns > deadline)
            return false;
        job_progress(job, arrival ?: detail);
    }
    return true;
}

/* Needs both the helper and the trace. Either may start first, so it is called after each. */
static void remove_temporary_trace_at_end(const struct job *job)
{
    if (job->helper && job->trace && !job->options.trace)
        helper_remove_at_end(job->helper, job_trace_folder(job->trace));
}

bool job_start_driver(struct job *job, const char *version, GError **error)
{
    g_autofree char *stand_in = version && g_str_has_suffix(version, REPLAY_SUFFIX)
                                    ? g_build_filename(job->options.private_dir, "replay", NULL)
                                    : NULL;
    job->helper = helper_start(stand_in, error);
    if (!job->helper)
        return false;
    job->driver = helper_send(job->helper, &(struct request){.kind = REQUEST_DRIVER});
    job->init = helper_send(job->helper, &(struct request){.kind = REQUEST_INIT});
    job->first_gpus = helper_send(job->helper, &(struct request){.kind = REQUEST_GPUS});
    remove_temporary_trace_at_end(job);
    if (job->options.scratch)
        helper_remove_at_end(job->helper, job->options.scratch);
    return true;
}

static bool await(struct job *job, const struct reply *reply, GError **error)
{
    int64_t deadline = monotonic_ns() + MAX(DRIVER_START_TIMEOUT, job->options.timeout_ns);
    return job_wait(job, reply, deadline, "waiting for the driver") ||
           fail(error, "the driver %s; look for NVRM errors in dmesg",
                helper_has_died(job->helper) ? "crashed" : "does not answer");
}

bool job_await_driver(struct job *job, GError **error)
{
    return await(job, job->driver, error) && (job->driver->driver.has_checkpoint_api ||
                                              fail(error, "%s", job->driver->driver.problem));
}

bool job_await_init(struct job *job, GError **error)
{
    return job_await_driver(job, error) && await(job, job->init, error) &&
           (job->init->result == CUDA_RESULT_SUCCESS ||
            fail(error, "the driver does not start: cuInit gives %s; see 'ckscope doctor'",
                 cuda_result_label(job->init->result).text));
}

/* The first answer is asked for early, as NVML starts slowly, and so may be stale by now. */
const struct gpus *job_read_gpus(struct job *job, GError **error)
{
    if (!await(job, job->first_gpus, error))
        return NULL;
    const struct reply *reply = helper_send(job->helper, &(struct request){.kind = REQUEST_GPUS});
    return await(job, reply, error) ? &reply->gpus : NULL;
}

bool job_find(struct job *job, GError **error)
{
    job->server = server_find(job->options.pid, error);
    return job->server &&
           job_start_driver(job, server_first_rank(job->server)->setup.driver, error);
}

bool job_read_ranks(struct job *job, const struct gpus **gpus, GError **error)
{
    if (!job_await_init(job, error))
        return false;
    server_read_states(job->server, job->helper, job->options.timeout_ns);
    if (!(*gpus = job_read_gpus(job, error)))
        return false;
    server_measure(job->server, *gpus);
    FOR_EACH_RANK (rank, job->server) {
        if (rank->state == RANK_CHECKPOINTED) {
            rank_read_checkpoint(rank);
            suspension_load(rank);
        }
    }
    return true;
}

bool job_inspect(struct job *job, const struct gpus **gpus, GError **error)
{
    return job_find(job, error) && job_read_ranks(job, gpus, error);
}

bool job_begin_transition(struct job *job, struct job_trace_start start, GError **error)
{
    start.named = job->options.trace;
    start.private_dir = job->options.private_dir;
    if (job->trace)
        job_trace_learn_server(job->trace, &start);
    else
        job->trace = job_trace_begin(&start, error);
    if (job->trace)
        job_trace_stage(job->trace, start.stage ?: STAGE_CHECK);
    remove_temporary_trace_at_end(job);
    return job->trace;
}

bool job_begin(struct job *job, enum transition_command command, GError **error)
{
    if (!job_find(job, error))
        return false;
    const struct rank *rank = server_first_rank(job->server);
    const struct setup *setup = &rank->setup;
    g_autofree char *spool = setup->spool ? process_path(rank->process.pid, setup->spool) : NULL;
    struct job_trace_start start = {
        .command = command,
        .root = &job->server->root,
        .driver = setup->driver,
        .labels = setup->labels,
        .spool = spool,
        .lttng = setup->sink == SETUP_LTTNG ? setup->environment : NULL,
    };
    if (!job_begin_transition(job, start, error))
        return false;
    job_trace_add_ranks(job->trace, job->server);
    return true;
}

bool job_claim_ranks(struct job *job, const struct gpus **gpus, GError **error)
{
    if (!server_claim(job->server, error) || !job_read_ranks(job, gpus, error))
        return false;
    FOR_EACH_RANK (rank, job->server)
        if (!rank_can_move(rank, error))
            return false;
    return job_may_go_on(job, error);
}

bool job_end(struct job *job, GError *failure, GError **error)
{
    g_autoptr(GError) loss = NULL;
    if (job->supply.data)
        job->supply.settle(job, &failure);
    if (!failure && job->options.on_success)
        job->options.on_success(job);
    bool is_misfit = job->trace && failure && job->options.is_misfit && job->options.is_misfit(job);
    if (is_misfit)
        job_trace_set_command(job->trace, TRANSITION_CHECK);
    if (job->trace && !job_trace_end(job->trace, is_misfit ? NULL : failure, &loss))
        job_note(job, "the trace lacks events: %s", loss->message);
    if (failure)
        g_propagate_error(error, failure);
    return !failure;
}

char *job_advice(const struct job *job)
{
    if (!job->server)
        return NULL;
    g_autofree char *libdir = g_path_get_dirname(job->options.private_dir);
    FOR_EACH_RANK (rank, job->server) {
        if (!rank->setup.has_preload)
            return g_strdup_printf(
                "pid %d has no preload. Started with LD_PRELOAD=%s/" PRELOAD_NAME
                " and CKSCOPE_STORE=DIR, its GPU memory would move several times as fast and stay "
                "out of CRIU's image; with CKSCOPE_SPOOL=DIR, the report would show the driver's "
                "part",
                rank->process.pid, libdir);
    }
    return NULL;
}

void job_clear(struct job *job)
{
    g_clear_pointer(&job->trace, job_trace_free);
    g_clear_pointer(&job->server, server_free);
    g_clear_pointer(&job->helper, helper_stop);
    g_clear_pointer(&job->obstacles, g_ptr_array_unref);
    g_free(job->options.private_dir);
}
