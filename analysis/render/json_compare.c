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
    return object;
}

static void put_change(json_t *object, const struct change *change)
{
    double percent = change_percent(change);
    put(object, "a_ns", json_integer(change->before_ns));
    put(object, "b_ns", json_integer(change->after_ns));
    put(object, "change_percent", isfinite(percent) ? json_real(percent) : json_null());
    put(object, "exceeded", json_boolean(change->exceeded));
}

static json_t *json_pair(const struct pair *pair)
{
    json_t *object = json_pack("{ss}", "action", action_name(pair->before->typical->action));
    put(object, "a", json_series(pair->before));
    put(object, "b", json_series(pair->after));
    put_change(object, &pair->total);
    json_t *phases = put_array(object, "phases");
    for (unsigned i = 0; i < pair->phase_count; i++) {
        json_t *phase = json_pack("{ss}", "name", pair->phases[i].name);
        put_change(phase, &pair->phases[i]);
        json_array_append_new(phases, phase);
    }
    return object;
}

static json_t *json_side(const struct report *report, const GPtrArray *unpaired)
{
    json_t *object = json_provenance(report->timeline);
    json_t *array = put_array(object, "unpaired");
    for (guint i = 0; i < unpaired->len; i++)
        json_array_append_new(array, json_series(unpaired->pdata[i]));
    return object;
}

json_t *json_comparison(const struct comparison *comparison)
{
    json_t *object = json_document();
    put(object, "replayed",
        json_boolean(comparison->before->timeline->replayed ||
                     comparison->after->timeline->replayed));
    put(object, "a", json_side(comparison->before, comparison->only_before));
    put(object, "b", json_side(comparison->after, comparison->only_after));
    put(object, "fail_above_percent", json_ratio(comparison->limit_percent));
    put(object, "exceeded", json_boolean(comparison->excess));
    json_t *array = put_array(object, "operations");
    for (guint i = 0; i < comparison->pairs->len; i++)
        json_array_append_new(array, json_pair(&g_array_index(comparison->pairs, struct pair, i)));
    return object;
}
