#include "control/job/move.h"

#include "analysis/names/names.h"
#include "common/clock.h"
#include "control/job/gpu_space.h"
#include "control/job/head_start.h"
#include "control/job/space.h"
#include "control/server/other_threads.h"
#include "control/server/process_end.h"
#include "control/server/suspension.h"

#define LOCK_GRACE NS_PER_S /* for the driver to report its own timeout */
#define EXIT_TIME (300 * NS_PER_MS)

static const struct step {
    enum action action;
    enum rank_state from, to;
    const char *stage;
    const char *verb;
} steps[] = {
    {ACTION_LOCK, RANK_RUNNING, RANK_LOCKED, STAGE_LOCK, "lock"},
    {ACTION_CHECKPOINT, RANK_LOCKED, RANK_CHECKPOINTED, STAGE_GPU_CHECKPOINT, "checkpoint"},
    {ACTION_RESTORE, RANK_CHECKPOINTED, RANK_LOCKED, STAGE_GPU_RESTORE, "restore"},
    {ACTION_UNLOCK, RANK_LOCKED, RANK_RUNNING, STAGE_UNLOCK, "unlock"},
};

static bool copies(const struct step *step)
{
    return step->action == ACTION_CHECKPOINT || step->action == ACTION_RESTORE;
}

/* The ranks that this step brings closer to their goal. */
static GPtrArray *choose_ranks(const struct server *server, const struct step *step,
                               const GArray *goals)
{
    GPtrArray *chosen = g_ptr_array_new();
    for (guint i = 0; i < goals->len; i++) {
        struct rank *rank = server->ranks->pdata[i];
        enum rank_state goal = g_array_index(goals, enum rank_state, i);
        if (rank->state == step->from &&
            (step->to > step->from ? goal >= step->to : goal <= step->to))
            g_ptr_array_add(chosen, rank);
    }
    return chosen;
}

static const char *explain(const struct step *step, enum cuda_result result)
{
    if (step->action == ACTION_LOCK && result == CUDA_RESULT_NOT_READY)
        return ": its GPU work did not end in time, so let it go idle or raise --timeout";
    if (step->action == ACTION_RESTORE && result == CUDA_RESULT_OUT_OF_MEMORY)
        return ": the GPU was full, after which the driver cannot restore the process";
    if (step->action == ACTION_RESTORE && (int)result == CUDA_RESULT_FILE_NOT_FOUND)
        return ": it could not use its store file, and says why on its stderr; its user must be "
               "able to reach the file";
    return "";
}

/* A dying rank's pipes close, and fail the driver's call, a moment before its threads are gone. */
static bool has_ended(pid_t pid, enum cuda_result result)
{
    int64_t deadline = monotonic_ns() + (result == CUDA_RESULT_OPERATING_SYSTEM ? EXIT_TIME : 0);
    while (process_driver_thread(pid) != DRIVER_THREAD_NONE) {
        if (monotonic_ns() > deadline)
            return false;
        sleep_until_end(pid, -1, deadline);
    }
    return true;
}

static bool take_reply(struct job *job, const struct step *step, struct rank *rank,
                       const struct reply *reply, int64_t allowed_ns, GError **error)
{
    pid_t pid = rank->process.pid;
    if (reply->arrived && reply->result == CUDA_RESULT_SUCCESS) {
        rank->state = step->to;
        return true;
    }
    if (has_ended(pid, reply->result)) {
        rank->state = RANK_GONE;
        return fail(error, "pid %d (%s) ended during its %s", pid, rank->process.name, step->verb);
    }
    if (reply->arrived)
        return fail(error, "the %s of pid %d (%s) failed with %s%s", step->verb, pid,
                    rank->process.name, cuda_result_label(reply->result).text,
                    explain(step, reply->result));
    rank->state = RANK_BUSY;
    if (helper_has_died(job->helper))
        return fail(error, "the driver crashed in the %s of pid %d (%s)", step->verb, pid,
                    rank->process.name);
    if (step->action == ACTION_LOCK)
        helper_cancel_lock(job->helper, reply, pid);
    return fail(error, "the %s of pid %d (%s) did not end within %s", step->verb, pid,
                rank->process.name, format_duration(allowed_ns).text);
}

static void record_step(const struct job *job, const struct step *step, struct rank *rank)
{
    if (step->action == ACTION_CHECKPOINT) {
        rank_read_checkpoint(rank);
        rank->owns_store_files = true;
        suspension_save(rank);
    } else if (step->action == ACTION_RESTORE) {
        suspension_forget(rank);
        for (guint i = 0; i < rank->shares->len; i++) {
            char *uuid = g_array_index(rank->shares, struct gpu_share, i).uuid;
            memmove(uuid, device_map_apply(&job->map, uuid), GPU_UUID_SIZE);
        }
    }
}

/* Ranks of unknown size may fill their GPUs. */
static uint64_t most_bytes(const struct job *job, uint64_t known_bytes)
{
    uint64_t bytes = 0;
    for (unsigned i = 0; !known_bytes && i < job->first_gpus->gpus.count; i++)
        bytes += job->first_gpus->gpus.list[i].total_bytes;
    return known_bytes ?: bytes ?: 256 * GIB;
}

/* A step that one rank has been asked to take. */
struct call {
    const struct reply *reply;
    pid_t holder; /* of the rank's other threads, or -1 */
};

static struct call ask_rank(struct job *job, const struct step *step, const struct rank *rank)
{
    struct request request = {
        .kind = REQUEST_ACTION,
        .pid = rank->process.pid,
        .action = step->action,
        .lock_timeout_ms = MAX(job->options.timeout_ns / NS_PER_MS, 1),
    };
    request.pair_count = device_map_encode(&job->map, request.pairs);
    bool stops_threads = copies(step) && rank->setup.holds_late_threads;
    pid_t holder = stops_threads ? other_threads_stop(request.pid) : -1;
    return (struct call){.reply = helper_send(job->helper, &request), .holder = holder};
}

/* `calls` has a place for each rank. */
static void ask_ranks(struct job *job, const struct step *step, const GPtrArray *ranks,
                      struct call *calls)
{
    bool has_waves = step->action == ACTION_RESTORE;
    for (unsigned wave = 0, asked = 0; asked < ranks->len; wave++) {
        if (wave)
            g_usleep(HEAD_START_MS * G_TIME_SPAN_MILLISECOND);
        for (guint i = 0; i < ranks->len; i++) {
            if (has_waves && head_start_wave(ranks, i, &job->first_gpus->gpus) != wave)
                continue;
            calls[i] = ask_rank(job, step, ranks->pdata[i]);
            asked++;
        }
    }
}

static char *describe_wait(const struct call *calls, guint count, uint64_t bytes)
{
    unsigned done = 0;
    for (guint i = 0; i < count; i++)
        done += calls[i].reply->arrived;
    return g_strdup_printf("%u of %u ranks done%s%s", done, count, bytes ? ", of " : "",
                           bytes ? format_bytes(bytes).text : "");
}

/* Waits for all ranks, also after a failure: a rank cannot be put back while it moves. */
static bool take_step(struct job *job, const struct step *step, const GPtrArray *ranks,
                      GError **error)
{
    struct call *calls = g_new(struct call, ranks->len);
    ask_ranks(job, step, ranks, calls);
    uint64_t bytes = 0;
    bool is_traced = true;
    FOR_EACH (const struct rank, rank, ranks) {
        bytes += copies(step) ? rank_bytes(rank) : 0;
        is_traced = is_traced && rank->setup.spool;
    }
    if (!is_traced)
        job_trace_set_bytes(job->trace, bytes);

    int64_t allowed_ns = job_time_for(job, copies(step) ? most_bytes(job, bytes) : 0) + LOCK_GRACE;
    int64_t deadline = monotonic_ns() + allowed_ns;
    bool all_moved = true;
    for (guint i = 0; i < ranks->len; i++) {
        g_autofree char *detail = describe_wait(calls, ranks->len, bytes);
        job_wait(job, calls[i].reply, deadline, detail);
        other_threads_release(calls[i].holder);
        if (take_reply(job, step, ranks->pdata[i], calls[i].reply, allowed_ns,
                       all_moved ? error : NULL))
            record_step(job, step, ranks->pdata[i]);
        else
            all_moved = false;
    }
    g_free(calls);
    return all_moved;
}

GArray *move_save_states(const struct server *server)
{
    GArray *states = g_array_new(FALSE, FALSE, sizeof(enum rank_state));
    FOR_EACH_RANK (rank, server)
        g_array_append_val(states, rank->state);
    return states;
}

bool move_has_same_ranks(struct server *server, enum rank_state goal, GError **error)
{
    const struct rank *ended = server_notice_ends(server);
    if (ended)
        return fail(error, "pid %d (%s) ended meanwhile", ended->process.pid, ended->process.name);
    struct process_stat late;
    return goal == RANK_RUNNING || !server_find_late_rank(server, &late) ||
           fail(error,
                "pid %d (%s) began to use CUDA meanwhile, so try again once all ranks have started",
                late.pid, late.name);
}

bool move_all(struct job *job, enum rank_state goal, GError **error)
{
    g_autoptr(GArray) goals = g_array_new(FALSE, FALSE, sizeof goal);
    while (goals->len < job->server->ranks->len)
        g_array_append_val(goals, goal);
    for (const struct step *step = steps; step < steps + G_N_ELEMENTS(steps); step++) {
        g_autoptr(GPtrArray) ranks = choose_ranks(job->server, step, goals);
        if (!ranks->len)
            continue;
        if (!job_may_go_on(job, error) || !move_has_same_ranks(job->server, goal, error))
            return false;
        job_trace_stage(job->trace, step->stage);
        if (!take_step(job, step, ranks, error))
            return false;
    }
    /* A server that runs again is not stopped once more for a late Ctrl-C, or a rank's end. */
    return goal == RANK_RUNNING ||
           (job_may_go_on(job, error) && move_has_same_ranks(job->server, goal, error));
}

/* Another process may have taken the memory that the ranks freed. */
static bool has_space(struct job *job, const struct step *step, GError **error)
{
    if (step->action == ACTION_CHECKPOINT)
        move_remove_old_store_files(job, true);
    if (job->options.force || !copies(step))
        return true;
    if (step->action == ACTION_CHECKPOINT)
        return space_on_host(job->server, NULL, error);
    const struct gpus *gpus = job_read_gpus(job, error);
    return gpus && space_on_gpus(job->server, gpus, &job->map, error);
}

static void go_back(struct job *job, const GArray *states, bool names_stages, GError **error)
{
    bool all_back = true;
    for (const struct step *step = steps; step < steps + G_N_ELEMENTS(steps); step++) {
        g_autoptr(GPtrArray) ranks = choose_ranks(job->server, step, states);
        if (!ranks->len)
            continue;
        if (names_stages)
            job_trace_stage(job->trace, step->stage);
        GError **first = all_back ? error : NULL;
        if (!has_space(job, step, first) || !take_step(job, step, ranks, first))
            all_back = false;
    }
}

static bool is_as_saved(struct server *server, const GArray *states)
{
    server_notice_ends(server);
    g_autoptr(GArray) now = move_save_states(server);
    return memcmp(now->data, states->data, now->len * sizeof(enum rank_state)) == 0;
}

char *move_describe_states(const struct server *server)
{
    GString *text = g_string_new(NULL);
    FOR_EACH_RANK (rank, server)
        g_string_append_printf(text, "%s pid %d is %s", text->len ? "," : "now", rank->process.pid,
                               rank_state_name(rank->state));
    struct process_stat late;
    if (server_find_late_rank(server, &late))
        g_string_append_printf(text, ", pid %d is new and was left alone", late.pid);
    return g_string_free(text, FALSE);
}

bool move_back(struct job *job, const GArray *states, GError **error)
{
    g_autoptr(GError) obstacle = NULL;
    server_notice_ends(job->server);
    go_back(job, states, true, &obstacle);
    if (is_as_saved(job->server, states))
        return true;
    g_autofree char *now = move_describe_states(job->server);
    return fail(error, "%s; %s", obstacle ? obstacle->message : "a rank has ended", now);
}

void move_roll_back(struct job *job, const GArray *states, GError **failure)
{
    g_autoptr(GError) obstacle = NULL;
    if (!is_as_saved(job->server, states)) {
        job_trace_stage(job->trace, STAGE_ROLLBACK);
        go_back(job, states, false, &obstacle);
    }
    g_autoptr(GString) message = g_string_new((*failure)->message);
    if (is_as_saved(job->server, states)) {
        g_string_append(message, "; every rank is as it was");
    } else {
        if (obstacle)
            g_string_append_printf(message, "; in putting the ranks back, %s", obstacle->message);
        g_autofree char *now = move_describe_states(job->server);
        g_string_append_printf(message, "; %s", now);
    }
    g_clear_error(failure);
    (void)fail(failure, "%s", message->str);
}

void move_remove_old_store_files(struct job *job, bool unless_linked)
{
    FOR_EACH_RANK (rank, job->server) {
        bool is_spent =
            rank->state == RANK_GONE || (rank->state <= RANK_LOCKED && !rank->setup.reuses_store);
        bool is_old = is_spent && rank->owns_store_files && !job->options.keep_store;
        if (is_old)
            store_files_remove(rank->store_files, unless_linked);
    }
}
