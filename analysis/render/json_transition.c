#include "analysis/render/json_objects.h"

static json_t *json_stage(const struct stage *stage)
{
    json_t *object = json_object();
    put(object, "name", json_string(stage->name));
    put(object, "start_ns", json_integer(stage->start_ns));
    put(object, "duration_ns", json_integer(stage->duration_ns));
    put(object, "bytes", json_count(stage->bytes));
    return object;
}

static json_t *json_start(const struct event_started *started)
{
    if (!started->reason)
        return json_null();
    int64_t saved_ns;
    json_t *object = json_object();
    put(object, "kind", json_string(start_kind_name(started->kind)));
    put(object, "cause", json_string(start_cause_name(started->cause)));
    put(object, "reason", json_text(started->reason));
    put(object, "duration_ns", json_count(started->duration_ns));
    put(object, "ordinary_ns",
        started->ordinary_ns ? json_count(started->ordinary_ns) : json_null());
    put(object, "saved_ns", start_saved(started, &saved_ns) ? json_integer(saved_ns) : json_null());
    return object;
}

static json_t *json_transfer(const struct transition *transition)
{
    const struct event_transfer *transfer = &transition->transfer;
    if (!transition->has_transfer)
        return json_null();
    json_t *object = json_object();
    put(object, "digest", json_text(transfer->digest));
    put(object, "data_bytes", json_count(transfer->data_bytes));
    put(object, "reused_bytes", json_count(transfer->reused_bytes));
    put(object, "duration_ns", json_count(transfer->duration_ns));
    put(object, "limit", json_text(transfer_limit(transfer).name));
    return object;
}

json_t *json_transition_mode(const struct transition *transition)
{
    const struct operation *copy = transition_first_copy(transition);
    return json_text(copy ? mode_name(operation_mode(copy)) : NULL);
}

json_t *json_transition(const struct transition *transition)
{
    const struct stage *stopped_in = transition_stopped_in(transition);
    json_t *object = json_object();
    put(object, "command", json_string(transition_command_name(transition->command)));
    put(object, "status", json_string(status_name(transition->status)));
    put(object, "cause", json_text(transition->cause));
    put(object, "stopped_in", json_text(stopped_in ? stopped_in->name : NULL));
    put(object, "from_marks", json_boolean(transition->from_marks));
    put(object, "hostname", json_text(transition->process->host));
    put(object, "target_pid", json_known(transition->target.pid ?: -1));
    put(object, "target_command", json_text(transition->target.command));
    put_server(object, transition->target.server);
    put(object, "ranks", transition->ranks ? json_integer(transition->ranks) : json_null());
    put(object, "mode", json_transition_mode(transition));
    put(object, "start_ns", json_integer(transition->start_ns));
    put(object, "duration_ns", json_integer(transition->duration_ns));
    put(object, "to_first_answer", json_boolean(transition_reached_answer(transition)));
    put(object, "named_share", json_ratio(transition_named_share(transition)));
    put(object, "bytes", json_count(transition_bytes(transition)));
    const struct event_transfer *transfer = transition->has_transfer ? &transition->transfer : NULL;
    put(object, "sent_bytes", transfer ? json_count(transfer->sent_bytes) : json_null());
    put(object, "received_bytes", transfer ? json_count(transfer->received_bytes) : json_null());
    put(object, "transfer", json_transfer(transition));
    put(object, "run", json_start(&transition->started));
    json_t *stages = put_array(object, "stages");
    for (guint i = 0; i < transition->stages->len; i++)
        json_array_append_new(stages,
                              json_stage(&g_array_index(transition->stages, struct stage, i)));
    return object;
}
