#include <math.h>

#include "analysis/render/json_objects.h"

static json_t *json_series(const struct series *series)
{
    const struct operation *typical = series->typical;
    json_t *object = json_object();
    put(object, "action", json_string(action_name(typical->action)));
    put(object, "status", json_string(status_name(typical->status)));
    put(object, "mode", json_string(mode_name(operation_mode(typical))));
    put(object, "bytes", operation_bytes_known(typical) ? json_count(typical->bytes) : json_null());
    put(object, "runs", json_integer(series->operations->len));
    put_identity_sum(object, typical->target->server, series->operations);
    return object;
}

static void put_change(json_t *object, const struct change *change)
{
    double percent = change_percent(change);
    put(object, "a_ns", json_integer(change->before_ns));
    put(object, "b_ns", json_integer(change->after_ns));
    put(object, "a_worst_ns", json_integer(change->before_worst_ns));
    put(object, "b_worst_ns", json_integer(change->after_worst_ns));
    put(object, "change_percent", isfinite(percent) ? json_real(percent) : json_null());
    put(object, "exceeded", json_boolean(change->exceeded));
}

static json_t *json_parts(const struct change *parts, unsigned count)
{
    json_t *array = json_array();
    for (unsigned i = 0; i < count; i++) {
        json_t *part = json_pack("{ss}", "name", parts[i].name);
        put_change(part, &parts[i]);
        json_array_append_new(array, part);
    }
    return array;
}

static json_t *json_transition_series(const struct transition_series *series)
{
    const struct transition *typical = series->typical;
    json_t *object = json_object();
    put(object, "command", json_string(transition_command_name(typical->command)));
    put(object, "status", json_string(status_name(typical->status)));
    put(object, "mode", json_transition_mode(typical));
    put(object, "bytes", json_count(transition_bytes(typical)));
    put(object, "runs", json_integer(series->transitions->len));
    put_identity_sum(object, typical->target.server, typical->operations);
    return object;
}

static json_t *json_transition_pair(const struct transition_pair *pair)
{
    json_t *object =
        json_pack("{ss}", "command", transition_command_name(pair->before->typical->command));
    put(object, "a", json_transition_series(pair->before));
    put(object, "b", json_transition_series(pair->after));
    put_change(object, &pair->total);
    put(object, "stages", json_parts((struct change *)pair->stages->data, pair->stages->len));
    return object;
}

static json_t *json_pair(const struct pair *pair)
{
    json_t *object = json_pack("{ss}", "action", action_name(pair->before->typical->action));
    put(object, "a", json_series(pair->before));
    put(object, "b", json_series(pair->after));
    put_change(object, &pair->total);
    put(object, "phases", json_parts(pair->phases, pair->phase_count));
    return object;
}

static json_t *json_side(const struct report *report, const GPtrArray *unpaired,
                         const GPtrArray *unpaired_transitions)
{
    json_t *object = json_provenance(report->timeline);
    json_t *array = put_array(object, "unpaired");
    for (guint i = 0; i < unpaired->len; i++)
        json_array_append_new(array, json_series(unpaired->pdata[i]));
    array = put_array(object, "unpaired_transitions");
    for (guint i = 0; i < unpaired_transitions->len; i++)
        json_array_append_new(array, json_transition_series(unpaired_transitions->pdata[i]));
    return object;
}

json_t *json_comparison(const struct comparison *comparison)
{
    json_t *object = json_document();
    put(object, "replayed",
        json_boolean(comparison->before->timeline->replayed ||
                     comparison->after->timeline->replayed));
    put(object, "a",
        json_side(comparison->before, comparison->only_before,
                  comparison->transitions_only_before));
    put(object, "b",
        json_side(comparison->after, comparison->only_after, comparison->transitions_only_after));
    put(object, "fail_above_percent", json_ratio(comparison->limit_percent));
    put(object, "exceeded", json_boolean(comparison->excess));
    json_t *array = put_array(object, "operations");
    for (guint i = 0; i < comparison->pairs->len; i++)
        json_array_append_new(array, json_pair(&g_array_index(comparison->pairs, struct pair, i)));
    array = put_array(object, "transitions");
    const GArray *pairs = comparison->transition_pairs;
    for (guint i = 0; i < pairs->len; i++)
        json_array_append_new(
            array, json_transition_pair(&g_array_index(pairs, struct transition_pair, i)));
    return object;
}
