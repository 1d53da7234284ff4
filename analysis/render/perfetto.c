/* Events are written one at a time, because a trace may hold millions of calls. */
#include "analysis/render/json_objects.h"
#include "analysis/render/output.h"

#define FLAGS (JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15))

/* No pid reaches this. Perfetto knows no namespaces, so equal pids are set apart by multiples. */
#define PID_SPACE (1 << 22)

#define SAMPLE_NS (2 * NS_PER_MS)

struct event_list {
    FILE *stream;
    const char *separator;
    GHashTable *twins; /* for each process, how many before it have its pid */
};

struct track {
    const struct process *process;
    int32_t tid;
};

/* Takes the event's reference. */
static void emit(struct event_list *events, struct track track, int64_t ns, json_t *event)
{
    int64_t offset =
        (int64_t)PID_SPACE * GPOINTER_TO_UINT(g_hash_table_lookup(events->twins, track.process));
    put(event, "pid", json_integer(track.process->pid + offset));
    put(event, "tid", json_integer((track.tid ? track.tid : track.process->pid) + offset));
    put(event, "ts", json_real((double)ns / NS_PER_US));
    fputs(events->separator, events->stream);
    json_dumpf(event, events->stream, FLAGS);
    json_decref(event);
    events->separator = ",\n";
}

static json_t *slice(const char *category, const char *name, int64_t duration_ns, json_t *arguments)
{
    return json_pack("{ss ss ss sf so}", "ph", "X", "cat", category, "name", name, "dur",
                     (double)duration_ns / NS_PER_US, "args", arguments);
}

static json_t *counter(const char *name, const char *unit, double value)
{
    return json_pack("{ss ss s{sf}}", "ph", "C", "name", name, "args", unit, value);
}

static char *process_name(const struct timeline *timeline, const struct process *process)
{
    GString *name = g_string_new(timeline->replayed ? "[replayed] " : "");
    if (timeline->lost_events)
        g_string_append(name, "[events lost] ");
    g_string_append(name, describe_process(process).text);
    if (*process->host)
        g_string_append_printf(name, " on %s", process->host);
    if (process->rank >= 0)
        g_string_append_printf(name, ", rank %d", process->rank);
    if (*process->labels)
        g_string_append_printf(name, " {%s}", process->labels);
    return g_string_free(name, false);
}

static void write_processes(struct event_list *events, const struct timeline *timeline)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < timeline->processes->len; i++) {
        struct process *process = timeline->processes->pdata[i];
        guint twins = GPOINTER_TO_UINT(g_hash_table_lookup(seen, GINT_TO_POINTER(process->pid)));
        g_hash_table_insert(seen, GINT_TO_POINTER(process->pid), GUINT_TO_POINTER(twins + 1));
        g_hash_table_insert(events->twins, process, GUINT_TO_POINTER(twins));

        g_autofree char *name = process_name(timeline, process);
        emit(events, (struct track){process, 0}, 0,
             json_pack("{ss ss s{ss}}", "ph", "M", "name", "process_name", "args", "name", name));
    }
}

static void write_startup(struct event_list *events, struct track track, int64_t end_ns, int64_t ns)
{
    int64_t start_ns = MAX(end_ns - ns, 0); /* Perfetto drops what starts before zero */
    if (start_ns < end_ns)
        emit(events, track, start_ns,
             slice("tracer", "ckscope start-up", end_ns - start_ns, json_object()));
}

static json_t *outcome(const struct operation *operation, enum operation_status status)
{
    json_t *arguments =
        json_pack("{ss sb}", "status", status_name(status), "toggle", operation->toggle);
    int32_t result = status == OPERATION_FAILED ? operation->result : 0;
    if (status != OPERATION_UNFINISHED)
        put(arguments, "result", json_string(cuda_result_label(result).text));
    if (operation_bytes_known(operation))
        put(arguments, "bytes", json_count(operation->bytes));
    put_identity(arguments, operation);
    return arguments;
}

static void write_caller(struct event_list *events, const struct operation *operation)
{
    const struct caller *caller = operation->caller;
    struct track track = {caller->process, caller->tid};
    struct short_text request = format_text("%s request", action_name(operation->action));
    json_t *arguments = outcome(operation, caller_status(operation));
    put(arguments, "target_pid", json_integer(operation->target->pid));
    write_startup(events, track, caller->start_ns, caller->tracer_startup_ns);
    emit(events, track, caller->start_ns,
         slice("caller", caller->function ? caller->function : request.text, caller->duration_ns,
               arguments));
}

static void write_calls(struct event_list *events, const struct operation *operation,
                        const GArray *calls)
{
    for (guint i = 0; i < calls->len; i++) {
        const struct call *call = &g_array_index(calls, struct call, i);
        json_t *arguments = json_object();
        if (call->bytes)
            put(arguments, "bytes", json_count(call->bytes));
        if (call->path)
            put(arguments, "path", json_string(call->path));
        if (call_failed(call))
            put(arguments, "failure", json_string(describe_call_failure(call).text));
        if (!call->finished)
            put(arguments, "status", json_string(status_name(OPERATION_UNFINISHED)));
        emit(events, (struct track){operation->target, call->tid}, call->start_ns,
             slice("call", call_label(call->kind, call->subject).text, call->duration_ns,
                   arguments));
    }
}

/* A counter holds its value until the next, so a rate is written at the start of its interval. */
static void write_counters(struct event_list *events, const struct operation *operation,
                           const GArray *calls)
{
    struct track track = {operation->target, operation->tid};
    uint64_t copied = 0;
    uint64_t sampled = 0;
    int64_t since_ns = 0;
    for (guint i = 0; i < calls->len; i++) {
        const struct call *call = &g_array_index(calls, struct call, i);
        if ((call->kind != CALL_COPY_OUT && call->kind != CALL_COPY_IN) || !call->bytes)
            continue;
        if (!copied) {
            since_ns = call->start_ns;
            emit(events, track, since_ns, counter("copied", "bytes", 0));
        }
        copied += call->bytes;
        int64_t end_ns = MAX(call->start_ns + call->duration_ns, since_ns);
        if (end_ns - since_ns < SAMPLE_NS && copied < operation->bytes)
            continue;
        emit(events, track, since_ns,
             counter("copy rate", "GB/s", share_of(copied - sampled, end_ns - since_ns)));
        emit(events, track, end_ns, counter("copied", "bytes", copied));
        sampled = copied;
        since_ns = end_ns;
    }
    if (copied)
        emit(events, track, since_ns, counter("copy rate", "GB/s", 0));
}

static void write_target(struct event_list *events, const struct operation *operation)
{
    struct track track = {operation->target, operation->tid};
    write_startup(events, track, operation->start_ns, operation->tracer_startup_ns);
    json_t *result = outcome(operation, operation->status);
    if (operation->store)
        put(result, "store", json_store(operation));
    emit(events, track, operation->start_ns,
         slice("operation", action_name(operation->action), operation->duration_ns, result));
    for (guint i = 0; i < operation->phases->len; i++) {
        const struct phase *phase = &g_array_index(operation->phases, struct phase, i);
        json_t *arguments = phase_has_usage(phase) ? json_usage(&phase->usage) : json_object();
        put(arguments, "bytes", json_count(phase->bytes));
        emit(events, track, phase->start_ns,
             slice("phase", phase_kind_name(phase->kind), phase->duration_ns, arguments));
    }
    g_autoptr(GArray) calls = operation_calls(operation);
    write_calls(events, operation, calls);
    write_counters(events, operation, calls);
}

/* Each end binds to the slice that encloses it; "bp": "e" asks for that at the arrow's head. */
static void write_flow(struct event_list *events, const struct operation *operation, int id)
{
    const struct caller *caller = operation->caller;
    const char *name = action_name(operation->action);
    emit(events, (struct track){caller->process, caller->tid}, caller->start_ns,
         json_pack("{ss ss ss si}", "ph", "s", "cat", "request", "name", name, "id", id));
    emit(events, (struct track){operation->target, operation->tid}, operation->start_ns,
         json_pack("{ss ss ss si ss}", "ph", "f", "cat", "request", "name", name, "id", id, "bp",
                   "e"));
}

static void write_transition(struct event_list *events, const struct transition *transition)
{
    struct track track = {transition->process, 0};
    json_t *arguments = json_transition(transition);
    json_object_del(arguments, "stages");
    emit(events, track, transition->start_ns,
         slice("transition", transition_command_name(transition->command), transition->duration_ns,
               arguments));
    for (guint i = 0; i < transition->stages->len; i++) {
        const struct stage *stage = &g_array_index(transition->stages, struct stage, i);
        arguments = json_pack("{so}", "bytes", json_count(stage->bytes));
        if (stage == transition_stopped_in(transition))
            put(arguments, "status", json_string(status_name(transition->status)));
        emit(events, track, stage->start_ns,
             slice("stage", stage->name, stage->duration_ns, arguments));
    }
}

void perfetto_export(FILE *stream, const struct report *report)
{
    const struct timeline *timeline = report->timeline;
    g_autoptr(GHashTable) twins = g_hash_table_new(NULL, NULL);
    struct event_list events = {stream, "\n", twins};

    fputs("{\"traceEvents\":[", stream);
    write_processes(&events, timeline);
    for (guint i = 0; i < timeline->transitions->len; i++)
        write_transition(&events, timeline->transitions->pdata[i]);
    for (guint i = 0; i < timeline->operations->len; i++) {
        const struct operation *operation = timeline->operations->pdata[i];
        if (operation->caller)
            write_caller(&events, operation);
        if (operation->phases->len)
            write_target(&events, operation);
        if (operation->caller && operation->phases->len)
            write_flow(&events, operation, (int)i + 1);
    }
    fputs("\n],\"displayTimeUnit\":\"ns\",\"metadata\":", stream);
    json_t *provenance = json_provenance(timeline);
    json_dumpf(provenance, stream, FLAGS);
    json_decref(provenance);
    fputs("}\n", stream);
}
