#include "analysis/render/json_objects.h"

static json_t *json_kind(const struct cost_model *model)
{
    json_t *object = json_object();
    put(object, "action", json_string(action_name(model->action)));
    put(object, "mode", json_string(mode_name(model->mode)));
    put(object, "method", json_string(model->fitted ? "fitted" : "scaled"));
    put(object, "runs", json_integer(model->operations->len));
    return object;
}

static void put_line(json_t *object, const struct line *line)
{
    put(object, "fixed_ns", json_integer(whole(line->fixed_ns)));
    put(object, "rate", json_known(line->ns_per_byte > 0 ? whole(line_rate(line)) : -1));
    put(object, "spread_ns", json_known(whole(line->spread_ns)));
}

static json_t *json_factor(enum input input, const struct factor *factor)
{
    json_t *object = json_object();
    put(object, "name", json_string(input_name(input)));
    put(object, "verdict", json_string(verdict_name(factor->verdict)));
    put(object, "lowest", json_count(factor->lowest));
    put(object, "highest", json_count(factor->highest));
    put(object, "effect", json_ratio(factor->verdict == VERDICT_NOT_VARIED ? -1 : factor->effect));
    put(object, "noise", json_ratio(factor->noise));
    return object;
}

json_t *json_cost_model(const struct cost_model *model)
{
    json_t *object = json_kind(model);
    put_line(object, &model->total);
    put(object, "context_bytes", json_known(model->context_bytes));
    json_t *array = put_array(object, "phases");
    for (enum phase_kind kind = 0; kind < PHASE_KINDS; kind++) {
        if (!model->phases[kind].points)
            continue;
        json_t *phase = json_pack("{ss}", "name", phase_kind_name(kind));
        put_line(phase, &model->phases[kind]);
        json_array_append_new(array, phase);
    }
    array = put_array(object, "inputs");
    for (enum input input = 0; input < INPUT_COUNT; input++)
        json_array_append_new(array, json_factor(input, &model->factors[input]));
    return object;
}

json_t *json_prediction(const struct prediction *prediction)
{
    json_t *object = json_kind(prediction->model);
    put(object, "predicted", json_true());
    put(object, "device_bytes", json_count(prediction->device_bytes));
    put(object, "host_bytes", json_count(prediction->host_bytes));
    put(object, "duration_ns", json_integer(prediction->duration_ns));
    put(object, "spread_ns", json_known(prediction->spread_ns));
    put(object, "reach", json_ratio(prediction->reach));
    return object;
}
