#include "control/registry/registry_jobs.h"

#include "control/snapshot/saved.h"

static const struct process_stat no_server;

static bool has_no_index(const struct snapshot_part *part)
{
    return !part_is_store_file(part);
}

/* The transfer checks each block of a store file as it reads it. */
static bool is_sound(struct job *job, const struct saved *saved, GError **error)
{
    if (saved_check_sizes(saved, job->obstacles))
        saved_verify(saved, has_no_index, job->obstacles);
    return job_has_no_obstacle(job, error);
}

char *job_push(struct job *job, struct transfer_request request, const char *spool, GError **error)
{
    g_autoptr(Saved) saved = saved_open(request.folder, error);
    if (!saved)
        return NULL;
    /* A push in the background may well be cut short, so its events reach the spool as it ends. */
    struct job_trace_start start = {TRANSITION_PUSH, &no_server, .labels = saved->manifest->labels,
                                    .spool = request.is_in_background ? NULL : spool};
    struct courier courier = {0};
    GError *failure = NULL;
    request.folder = saved->path;
    request.created = saved->manifest->created;
    bool is_pushed = job_begin_transition(job, start, &failure) && is_sound(job, saved, &failure) &&
                     courier_start(&courier, job, request, start, &failure) &&
                     courier_follow(&courier, job, &courier.transfer.state->is_whole, &failure);
    char *digest = is_pushed ? g_strdup(courier.transfer.state->digest) : NULL;
    courier_trace_figures(&courier, job);
    courier_clear(&courier);
    start.spool = spool;
    if (job->trace)
        job_trace_learn_server(job->trace, &start);
    job_end(job, failure, error);
    return digest;
}

static bool begin(struct job *job, struct pulling *pulling, enum transition_command command,
                  GError **error)
{
    struct transfer_request request = pulling->request;
    if (!landing_begin(&pulling->landing, request.folder, error))
        return false;
    g_auto(GStrv) beside = request.neighbours ? NULL : landing_list_neighbours(&pulling->landing);
    request.folder = job->options.snapshot = pulling->landing.partial;
    request.neighbours = request.neighbours ?: beside;
    struct job_trace_start start = {command, &no_server, .spool = pulling->spool,
                                    .stage = STAGE_CATALOG};
    return courier_start(&pulling->courier, job, request, start, error);
}

static void blame_transfer(struct pulling *pulling, const GError *failure)
{
    pulling->has_failed = true;
    pulling->fault = failure->domain == TRANSFER_ERROR ? failure->code : 0;
}

static bool end_transfer(struct job *job, struct pulling *pulling, GError *failure, GError **error)
{
    if (failure)
        blame_transfer(pulling, failure);
    courier_trace_figures(&pulling->courier, job);
    return job_end(job, failure, error);
}

bool job_pull(struct job *job, struct pulling *pulling, GError **error)
{
    struct courier *courier = &pulling->courier;
    GError *failure = NULL;
    if (begin(job, pulling, TRANSITION_PULL, &failure) &&
        courier_follow(courier, job, &courier->transfer.state->is_whole, &failure)) {
        job_trace_stage(job->trace, STAGE_SYNC);
        landing_commit(&pulling->landing, &failure);
    }
    return end_transfer(job, pulling, failure, error);
}

static char *describe_arrival(struct job *job)
{
    struct courier *courier = &((struct pulling *)job->supply.data)->courier;
    return courier->transfer.state->is_whole ? NULL : courier_progress(courier, job);
}

static bool check_arrival(struct job *job, bool waits, GError **error)
{
    struct courier *courier = &((struct pulling *)job->supply.data)->courier;
    const atomic_bool *is_whole = &courier->transfer.state->is_whole;
    return waits ? courier_await(courier, job, is_whole, error)
                 : courier_is_well(courier, is_whole, error);
}

/* A rank whose bytes stop coming sees only that they are wrong. */
static void settle(struct job *job, GError **failure)
{
    struct pulling *pulling = job->supply.data;
    struct courier *courier = &pulling->courier;
    const atomic_bool *is_whole = &courier->transfer.state->is_whole;
    GError *cause = NULL;
    if (!*failure) {
        courier_await(courier, job, is_whole, NULL);
        courier_stop(courier);
    } else if (!courier_is_well(courier, is_whole, &cause)) {
        g_clear_error(failure);
        g_ptr_array_set_size(job->obstacles, 0);
        blame_transfer(pulling, *failure = cause);
    }
    courier_trace_figures(courier, job);
}

static bool await_snapshot(struct job *job, struct pulling *pulling, GError **error)
{
    struct courier *courier = &pulling->courier;
    GError *failure = NULL;
    if (begin(job, pulling, TRANSITION_RESTORE, &failure)) {
        const struct transfer_state *state = courier->transfer.state;
        courier_follow(courier, job,
                       job->options.only_checks ? &state->is_whole : &state->is_usable, &failure);
    }
    if (failure)
        return end_transfer(job, pulling, failure, error);
    job->supply = (struct job_supply){describe_arrival, check_arrival, settle, pulling, 0};
    return true;
}

struct restored_tree *job_restore_pulling(struct job *job, struct pulling *pulling,
                                          const struct placement *placement, GError **error)
{
    return await_snapshot(job, pulling, error) ? job_restore(job, placement, error) : NULL;
}

bool job_check_pulling(struct job *job, struct pulling *pulling, const struct placement *placement,
                       GError **error)
{
    return await_snapshot(job, pulling, error) && job_check_restore(job, placement, error);
}

bool pulling_keep(struct pulling *pulling, GError **error)
{
    return courier_is_well(&pulling->courier, &pulling->courier.transfer.state->is_whole, error) &&
           landing_commit(&pulling->landing, error);
}

void pulling_clear(struct pulling *pulling, const struct job *job)
{
    /* A refusal before the first block, as of a wrong key, says nothing against what is there. */
    bool is_spoilt =
        pulling->fault == TRANSFER_UNTRUSTED && g_strcmp0(pulling->courier.stage, STAGE_FETCH) == 0;
    courier_clear(&pulling->courier);
    g_autofree char *kept = landing_clear(&pulling->landing, !pulling->is_temporary && !is_spoilt);
    if (kept)
        job_note(job, "what has arrived is kept in %s; the same command goes on from there", kept);
}
