#include "analysis/render/json_objects.h"

static json_t *json_store_file(const struct event_store *file)
{
    json_t *object = json_object();
    put(object, "path", json_text(file->path));
    put(object, "state", json_string(store_state_name(file->state)));
    put(object, "problem",
        json_text(file->problem == STORE_FINE ? NULL : store_problem_name(file->problem)));
    put(object, "errno", json_integer(file->error));
    put(object, "access",
        json_text(file->access == STORE_NOT_OPENED ? NULL : store_access_name(file->access)));
    put(object, "reused", json_boolean(file->reused));
    put(object, "bytes", json_count(file->bytes));
    put(object, "written_bytes", json_count(file->written_bytes));
    put(object, "read_bytes", json_count(file->read_bytes));
    put(object, "zero_bytes", json_count(file->zero_bytes));
    put(object, "memory_bytes", json_count(file->memory_bytes));
    put(object, "huge_bytes", json_count(file->huge_bytes));
    put(object, "open_ns", json_count(file->open_ns));
    put(object, "wait_ns", json_count(file->wait_ns));
    put(object, "close_ns", json_count(file->close_ns));
    put(object, "zero_ns", json_count(file->zero_ns));
    put(object, "unsent_bytes", json_count(file->unsent_bytes));
    return object;
}

json_t *json_store(const struct operation *operation)
{
    if (!operation->store)
        return json_null();
    json_t *object = json_store_file(operation->store);
    json_t *files = put_array(object, "files");
    for (guint i = 0; i < operation->store_files->len; i++)
        json_array_append_new(
            files, json_store_file(&g_array_index(operation->store_files, struct event_store, i)));
    return object;
}

static void put_process(json_t *object, const struct process *process)
{
    put(object, "pid", json_integer(process->pid));
    put(object, "command", json_text(process->command));
    put(object, "pid_ns", process->traced ? json_count(process->pid_ns) : json_null());
    put(object, "hostname", json_text(process->host));
    put(object, "boot_id", json_text(process->boot_id));
    put(object, "driver", json_text(process->driver));
    put(object, "kernel_module", json_text(process->kernel_module));
}

static json_t *json_stack(const GArray *stack)
{
    json_t *array = json_array();
    for (guint i = 0; stack && i < stack->len; i++) {
        const struct frame *frame = &g_array_index(stack, struct frame, i);
        json_t *object = json_object();
        put(object, "module", json_text(frame->module));
        put(object, "build_id", json_text(frame->build_id));
        put(object, "offset", json_count(frame->offset));
        put(object, "function", json_text(frame->function));
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *json_named_call(enum call_kind kind, uint32_t subject)
{
    json_t *object = json_object();
    put(object, "name", json_string(call_label(kind, subject).text));
    put(object, "kind", json_string(call_kind_name(kind)));
    put(object, "subject", json_integer(subject));
    return object;
}

static json_t *json_call(const struct call *call)
{
    if (call->kind == CALL_NONE)
        return json_null();
    json_t *object = json_named_call(call->kind, call->subject);
    put(object, "tid", json_integer(call->tid));
    put(object, "start_ns", json_integer(call->start_ns));
    put(object, "duration_ns", json_integer(call->duration_ns));
    put(object, "bytes", json_count(call->bytes));
    put(object, "finished", json_boolean(call->finished));
    put(object, "errno", json_integer(call->error));
    put(object, "rm_status", json_integer(call->status));
    put(object, "rm_status_name",
        json_text(call->status ? rm_status_name(call->status, call->driver_series) : NULL));
    put(object, "path", json_text(call->path));
    return object;
}

static json_t *json_call_total(const struct call_total *total)
{
    json_t *object = json_named_call(total->kind, total->subject);
    put(object, "count", json_count(total->count));
    put(object, "failures", json_count(total->failures));
    put(object, "duration_ns", json_integer(total->duration_ns));
    put(object, "longest_ns", json_integer(total->longest_ns));
    put(object, "bytes", json_count(total->bytes));
    put(object, "stack", json_stack(total->stack));
    return object;
}

static json_t *json_count_unless(bool is_unknown, uint64_t count)
{
    return is_unknown ? json_null() : json_count(count);
}

json_t *json_usage(const struct event_phase_end *usage)
{
    json_t *object = json_object();
    put(object, "user_ns", json_count_unless(usage->cpu_unknown, usage->user_ns));
    put(object, "system_ns", json_count_unless(usage->cpu_unknown, usage->system_ns));
    put(object, "minor_faults", json_count_unless(usage->faults_unknown, usage->minor_faults));
    put(object, "major_faults", json_count_unless(usage->faults_unknown, usage->major_faults));
    put(object, "voluntary_switches", json_count(usage->voluntary_switches));
    put(object, "involuntary_switches",
        json_count_unless(usage->faults_unknown, usage->involuntary_switches));
    put(object, "whole_process", json_boolean(usage->whole_process));
    put(object, "tracer_ns", json_count(usage->tracer_ns));
    return object;
}

static json_t *json_phase(const struct phase *phase)
{
    json_t *object = json_object();
    put(object, "name", json_string(phase_kind_name(phase->kind)));
    put(object, "start_ns", json_integer(phase->start_ns));
    put(object, "duration_ns", json_integer(phase->duration_ns));
    put(object, "bytes", json_count(phase->bytes));
    put(object, "unaccounted_ns", json_integer(phase_unaccounted_ns(phase)));
    if (phase->kind == PHASE_COPY && !phase->in_caller) {
        put(object, "memcpy_ns", json_integer(phase->memcpy_ns));
        put(object, "between_copies_ns", json_integer(phase->between_copies_ns));
        put(object, "copy_threads", json_integer(phase->copy_threads));
    }
    put(object, "usage", phase_has_usage(phase) ? json_usage(&phase->usage) : json_null());
    json_t *calls = put_array(object, "calls");
    g_autoptr(GArray) totals = phase_totals(phase);
    for (guint i = 0; i < totals->len; i++)
        json_array_append_new(calls, json_call_total(&g_array_index(totals, struct call_total, i)));
    return object;
}

static json_t *json_caller(const struct caller *caller)
{
    json_t *object = json_object();
    put_process(object, caller->process);
    put(object, "tid", json_integer(caller->tid));
    put(object, "function", json_text(caller->function));
    put(object, "start_ns", json_integer(caller->start_ns));
    put(object, "duration_ns", json_integer(caller->duration_ns));
    put(object, "tracer_startup_ns", json_integer(caller->tracer_startup_ns));
    put(object, "process_startup_ns", json_integer(caller->process_startup_ns));
    put(object, "queries", json_integer(caller->queries));
    put(object, "queries_ns", json_integer(caller->queries_ns));
    put(object, "target_pid", json_integer(caller->target_pid));
    put(object, "unfinished", json_boolean(caller->unfinished));
    put(object, "target_went_away", json_boolean(caller->target_went_away));
    put(object, "stack", json_stack(caller->stack));
    return object;
}

static json_t *json_host(const struct event_host_state *host)
{
    json_t *object = json_object();
    put(object, "huge_pages", json_text(host->huge_pages));
    put(object, "thread_node", json_known(host->thread_node));
    put(object, "gpu_node", json_known(host->gpu_node));
    put(object, "cpus", json_known(host->cpus));
    put(object, "cpu_quota_milli", json_known(host->cpu_quota_milli));
    put(object, "memory_limit", json_known(host->memory_limit));
    put(object, "memory_used", json_known(host->memory_used));
    put(object, "memory_available", json_known(host->memory_available));
    return object;
}

static json_t *json_boost(const struct event_boost *boost)
{
    json_t *object = json_object();
    put(object, "state", json_string(boost_state_name(boost->state)));
    put(object, "threads", json_integer(boost->threads));
    put(object, "ranks", json_integer(boost->ranks));
    put(object, "instructions", json_text(boost->instructions));
    put(object, "huge_pages", json_boolean(boost->huge_pages));
    put(object, "reused", json_boolean(boost->reused));
    put(object, "sparse", json_boolean(boost->sparse));
    put(object, "zero_bytes", json_count(boost->zero_bytes));
    put(object, "kept_bytes", json_count(boost->kept_bytes));
    put(object, "fault_wait_ns", json_count(boost->fault_wait_ns));
    return object;
}

static json_t *json_probe_run(const struct event_probe_run *run)
{
    json_t *object = json_object();
    put(object, "size", json_count(run->size));
    put(object, "allocations", json_integer(run->allocations));
    put(object, "increments", json_integer(run->increments));
    put(object, "repeat", json_integer(run->repeat));
    put(object, "rank", json_integer(run->rank));
    put(object, "ranks", json_integer(run->ranks));
    return object;
}

static json_t *json_link(struct link link)
{
    if (link.source == LINK_UNKNOWN)
        return json_null();
    json_t *object = json_object();
    put(object, "rate", json_integer(whole(link.rate)));
    put(object, "source", json_string(link_source_name(link.source)));
    return object;
}

static void put_outcome(json_t *object, const struct operation *operation)
{
    bool ended = operation->status != OPERATION_UNFINISHED;
    put(object, "status", json_string(status_name(operation->status)));
    put(object, "result", ended ? json_integer(operation->result) : json_null());
    put(object, "result_name", json_text(ended ? cuda_result_name(operation->result) : NULL));
    put(object, "state_before", json_text(process_state_name(operation->state_before)));
    put(object, "state_after", json_text(process_state_name(operation->state_after)));
    put(object, "timeout_ms", json_integer(operation->timeout_ms));
    put(object, "target_traced", json_boolean(operation->target_traced));
    put(object, "detail", json_string(operation->summary ? "summary" : "full"));
    put(object, "start_missing", json_boolean(operation->start_missing));
    put(object, "conversation_unknown", json_boolean(operation->conversation_unknown));
}

static void put_figures(json_t *object, const struct timeline *timeline,
                        const struct operation *operation)
{
    bool traced = operation->target_traced;
    bool mapped = traced || operation->staging_buffers > 0; /* in an unknown conversation too */
    put(object, "start_ns", json_integer(operation->start_ns));
    put(object, "duration_ns", json_integer(operation->duration_ns));
    put(object, "unaccounted_ns", json_known(traced ? operation_unaccounted_ns(operation) : -1));
    put(object, "tracer_startup_ns", json_integer(operation->tracer_startup_ns));
    put(object, "throttled_ns", json_known(operation->throttled_ns));
    put(object, "bytes",
        operation_bytes_known(operation) ? json_count(operation->bytes) : json_null());
    put(object, "staging_bytes", mapped ? json_count(operation->staging_bytes) : json_null());
    put(object, "staging_buffers", mapped ? json_integer(operation->staging_buffers) : json_null());
    put(object, "mode", json_string(mode_name(operation_mode(operation))));
    put(object, "under_criu", json_boolean(operation->under_criu));
    put(object, "link",
        action_copies(operation->action) ? json_link(operation_link(timeline, operation))
                                         : json_null());
    put(object, "copy_limit",
        json_text(operation_copied(operation)
                      ? copy_limit_name(operation_copy_limit(timeline, operation))
                      : NULL));
}

static void put_calls(json_t *object, const struct operation *operation)
{
    json_t *array = put_array(object, "phases");
    for (guint i = 0; i < operation->phases->len; i++)
        json_array_append_new(array,
                              json_phase(&g_array_index(operation->phases, struct phase, i)));
    array = put_array(object, "slowest_calls");
    g_autoptr(GArray) slowest = operation_slowest_calls(operation);
    for (guint i = 0; i < slowest->len; i++)
        json_array_append_new(array, json_call(&g_array_index(slowest, struct call, i)));
    put(object, "first_failure",
        operation->status == OPERATION_OK ? json_null() : json_call(&operation->first_failure));
    put(object, "last_call",
        operation->status == OPERATION_UNFINISHED ? json_call(&operation->last_call) : json_null());
}

json_t *json_operation(const struct timeline *timeline, const struct operation *operation)
{
    json_t *object = json_object();
    put(object, "action", json_string(action_name(operation->action)));
    put(object, "toggle", json_boolean(operation->toggle));
    put_process(object, operation->target);
    put_identity(object, operation);
    put_outcome(object, operation);
    put_figures(object, timeline, operation);
    put_calls(object, operation);
    put(object, "caller", operation->caller ? json_caller(operation->caller) : json_null());
    put(object, "host", operation->host ? json_host(operation->host) : json_null());
    put(object, "boost", operation->boost ? json_boost(operation->boost) : json_null());
    put(object, "store", json_store(operation));
    put(object, "probe_run",
        operation->probe_run ? json_probe_run(operation->probe_run) : json_null());
    return object;
}
