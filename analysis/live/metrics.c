#include "analysis/live/metrics.h"

#include "analysis/describe/describe.h"
#include "analysis/figures/figures.h"
#include "analysis/findings/findings.h"
#include "analysis/live/registry.h"
#include "analysis/names/names.h"
#include "common/clock.h"

#define METRIC(name, type, help) static const struct metric name = {#name, METRIC_##type, help};
#include "analysis/live/metrics.def"

struct metrics {
    struct registry *registry;
    int64_t hung_after_ns;
};

static double seconds(int64_t ns)
{
    return (double)ns / NS_PER_S;
}

static void raise_to(double *gauge, double value)
{
    *gauge = MAX(*gauge, value);
}

static struct samples *samples_of(struct metrics *metrics, const struct process *target)
{
    return registry_server(metrics->registry, target->server ? &target->server->labels : NULL);
}

/* False for one that ended before the last, or that would hide the rank that did the work. */
static bool note_as_last(struct samples *samples, const struct operation *operation, double end)
{
    if (operation_had_nothing_to_copy(operation))
        return false;
    const char *const *with = WITH("action", action_name(operation->action));
    double *last_end = samples_value(samples, &last_operation_timestamp_seconds, with);
    if (end < *last_end)
        return false;
    *last_end = end;
    *samples_value(samples, &last_operation_duration_seconds, with) =
        seconds(operation->duration_ns);
    return true;
}

static void count_success(struct samples *samples, const struct operation *operation, double end)
{
    const char *action = action_name(operation->action);
    bool is_last = note_as_last(samples, operation, end);
    if (action_copies(operation->action) && operation_bytes_known(operation))
        *samples_value(samples, &operation_bytes_total, WITH("action", action)) += operation->bytes;

    struct phase_sum sums[PHASE_KINDS];
    for (unsigned i = 0, count = phase_sums(operation, sums); i < count; i++) {
        const char *const *with = WITH("action", action, "phase", phase_kind_name(sums[i].kind));
        *samples_value(samples, &phase_seconds_total, with) += seconds(sums[i].duration_ns);
        if (!sums[i].bytes)
            continue;
        *samples_value(samples, &phase_bytes_total, with) += sums[i].bytes;
        if (is_last)
            *samples_value(samples, &last_phase_bytes_per_second, with) =
                rate_of(sums[i].bytes, sums[i].duration_ns);
    }
}

static void count_failure(struct samples *samples, const struct operation *operation, double end)
{
    const char *result = "none";
    if (operation->status == OPERATION_FAILED)
        result = cuda_result_name(operation->result) ?: "unknown";
    const char *const *with = WITH("action", action_name(operation->action), "cause",
                                   operation_cause(operation), "result", result);
    *samples_value(samples, &operation_failures_total, with) += 1;
    raise_to(samples_value(samples, &last_failure_timestamp_seconds, with), end);
}

static void count_store(struct samples *samples, const struct operation *operation, double end)
{
    const struct event_store *store = operation->store;
    const char *state = store_state_name(store->state);
    const char *problem = store_problem_name(store->problem);
    *samples_value(
        samples, &store_operations_total,
        WITH("action", action_name(operation->action), "problem", problem, "state", state)) += 1;
    *samples_value(samples, &store_bytes_total, WITH("direction", "written")) +=
        store->written_bytes;
    *samples_value(samples, &store_bytes_total, WITH("direction", "read")) += store->read_bytes;
    samples_reset(samples, &store_state);
    *samples_value(samples, &store_state, WITH("state", state)) = 1;
    if (store->problem != STORE_FINE)
        raise_to(
            samples_value(samples, &last_store_problem_timestamp_seconds, WITH("problem", problem)),
            end);
}

static void note_rank(struct samples *samples, const struct operation *operation)
{
    char rank[16] = "";
    if (operation->target->rank >= 0)
        g_snprintf(rank, sizeof rank, "%d", operation->target->rank);
    if (*rank || *operation->gpus)
        *samples_value(samples, &rank_info, WITH("gpus", operation->gpus, "rank", rank)) = 1;
}

static void operation_ended(void *context, const struct operation *operation, int64_t end_unix_ns)
{
    struct samples *samples = samples_of(context, operation->target);
    double end = seconds(end_unix_ns);
    samples_observe(
        samples, &operation_duration_seconds,
        WITH("action", action_name(operation->action), "status", status_name(operation->status)),
        seconds(operation->duration_ns));
    if (operation->status == OPERATION_OK)
        count_success(samples, operation, end);
    else
        count_failure(samples, operation, end);
    if (operation->store)
        count_store(samples, operation, end);
    if (operation->action == ACTION_CHECKPOINT)
        note_rank(samples, operation);
}

/* A series that begins at 1 shows no increase, and a pod starts only once. */
static void expect_starts(struct samples *samples)
{
    for (enum start_cause cause = START_CAUSE_NONE; cause <= START_CAUSE_REGISTRY; cause++) {
        bool leads_to_snapshot = cause <= START_CAUSE_FAULTY || cause == START_CAUSE_REGISTRY;
        const char *kind = start_kind_name(cause == START_CAUSE_NONE ? START_RESTORED
                                           : leads_to_snapshot       ? START_FIRST
                                                                     : START_ORDINARY);
        samples_value(samples, &starts_total,
                      WITH("cause", start_cause_name(cause), "result", kind));
        samples_value(samples, &start_duration_seconds, WITH("result", kind));
    }
    samples_value(samples, &start_saved_seconds_total, NULL);
}

static void count_start(struct samples *samples, const struct event_started *started)
{
    const char *kind = start_kind_name(started->kind), *cause = start_cause_name(started->cause);
    int64_t saved_ns;
    expect_starts(samples);
    *samples_value(samples, &starts_total, WITH("cause", cause, "result", kind)) += 1;
    samples_observe(samples, &start_duration_seconds, WITH("result", kind),
                    seconds((int64_t)started->duration_ns));
    if (start_saved(started, &saved_ns))
        *samples_value(samples, &start_saved_seconds_total, NULL) += seconds(MAX(saved_ns, 0));
}

static void transition_ended(void *context, const struct transition *transition,
                             int64_t end_unix_ns)
{
    struct samples *samples = samples_of(context, &transition->target);
    const char *command = transition_command_name(transition->command);
    const char *const *with = WITH("command", command, "status", status_name(transition->status));
    samples_observe(samples, &transition_duration_seconds, with, seconds(transition->duration_ns));
    raise_to(samples_value(samples, &last_transition_timestamp_seconds, with),
             seconds(end_unix_ns));
    if (transition->started.reason)
        count_start(samples, &transition->started);
    for (guint i = 0; transition->status == OPERATION_OK && i < transition->stages->len; i++) {
        const struct stage *stage = &g_array_index(transition->stages, struct stage, i);
        *samples_value(samples, &stage_seconds_total,
                       WITH("command", command, "stage", stage->name)) +=
            seconds(stage->duration_ns);
    }
}

static void operation_runs(void *context, const struct operation *operation, int64_t start_unix_ns,
                           int64_t last_event_unix_ns)
{
    struct metrics *metrics = context;
    struct samples *samples = samples_of(metrics, operation->target);
    const struct phase *phase = operation_last_phase(operation);
    const char *const *with = WITH("action", action_name(operation->action), "phase",
                                   phase ? phase_kind_name(phase->kind) : "none");
    int64_t now_ns = clock_ns(CLOCK_REALTIME);
    *samples_value(samples, &operations_running, with) += 1;
    *samples_value(samples, &operations_hung, with) +=
        now_ns - last_event_unix_ns >= metrics->hung_after_ns;
    raise_to(samples_value(samples, &operation_running_seconds, with),
             seconds(now_ns - start_unix_ns));
}

struct metrics *metrics_new(int64_t hung_after_ns)
{
    struct metrics *metrics = g_new(struct metrics, 1);
    *metrics = (struct metrics){registry_new(), hung_after_ns};
    *samples_value(registry_server(metrics->registry, NULL), &watch_start_time_seconds, NULL) =
        seconds(clock_ns(CLOCK_REALTIME));
    expect_starts(registry_server(metrics->registry, NULL));
    return metrics;
}

void metrics_free(struct metrics *metrics)
{
    registry_free(metrics->registry);
    g_free(metrics);
}

struct live_listener metrics_listener(struct metrics *metrics)
{
    return (struct live_listener){.context = metrics,
                                  .operation_ended = operation_ended,
                                  .transition_ended = transition_ended,
                                  .operation_runs = operation_runs};
}

void metrics_begin_pass(struct metrics *metrics)
{
    registry_reset(metrics->registry, &operations_running);
    registry_reset(metrics->registry, &operations_hung);
    registry_reset(metrics->registry, &operation_running_seconds);
}

void metrics_end_pass(struct metrics *metrics, const struct spool_state *spool)
{
    struct samples *own = registry_server(metrics->registry, NULL);
    *samples_value(own, &lost_events_total, NULL) = spool->lost_events;
    *samples_value(own, &replayed, NULL) = spool->is_replayed;
    *samples_value(own, &spool_readable, NULL) = spool->is_readable;
    *samples_value(own, &spool_files, NULL) = spool->files;
    *samples_value(own, &spool_bytes, NULL) = spool->bytes;
    *samples_value(own, &spool_read_bytes_total, NULL) = spool->read_bytes;
    *samples_value(own, &spool_deleted_files_total, NULL) = spool->deleted_files;
    *samples_value(own, &watch_forgotten_servers_total, NULL) =
        registry_forgotten_servers(metrics->registry);
    if (spool->limit_bytes)
        *samples_value(own, &spool_limit_bytes, NULL) = spool->limit_bytes;
}

GString *metrics_text(const struct metrics *metrics)
{
    GString *text = g_string_new(NULL);
    registry_write(metrics->registry, text);
    return text;
}
