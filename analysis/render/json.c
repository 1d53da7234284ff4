#include <math.h>

#include "analysis/render/json_objects.h"

static json_t *json_texts(const GPtrArray *texts)
{
    json_t *array = json_array();
    for (guint i = 0; i < texts->len; i++) {
        g_autofree char *valid = g_utf8_make_valid(texts->pdata[i], -1);
        json_array_append_new(array, json_string(valid));
    }
    return array;
}

json_t *json_provenance(const struct timeline *timeline)
{
    g_autoptr(GPtrArray) drivers = timeline_drivers(timeline);
    json_t *object = json_object();
    put(object, "replayed", json_boolean(timeline->replayed));
    put(object, "lost_events", json_count(timeline->lost_events));
    put(object, "more_may_be_lost", json_boolean(timeline->more_may_be_lost));
    put(object, "warnings", json_texts(timeline->warnings));
    put(object, "card", json_text(timeline->link ? timeline->link->card : NULL));
    put(object, "drivers", json_texts(drivers));
    put(object, "origin_unix_ns", json_integer(timeline->origin_unix_ns));
    return object;
}

static json_t *json_indexes(GHashTable *places, const GPtrArray *items)
{
    json_t *array = json_array();
    for (guint i = 0; i < items->len; i++)
        json_array_append_new(array, json_index(places, items->pdata[i]));
    return array;
}

static json_t *json_evidence(const GArray *figures)
{
    json_t *object = json_object();
    for (guint i = 0; i < figures->len; i++) {
        const struct evidence *evidence = &g_array_index(figures, struct evidence, i);
        bool fraction = evidence->unit == UNIT_NUMBER && evidence->value != floor(evidence->value);
        put(object, evidence->name,
            fraction ? json_ratio(evidence->value) : json_integer(whole(evidence->value)));
    }
    return object;
}

static json_t *json_finding(GHashTable *places, const struct finding *finding)
{
    json_t *object = json_object();
    put(object, "id", json_string(finding->id));
    put(object, "severity", json_string(severity_name(finding->severity)));
    put(object, "message", json_string(finding->message));
    put(object, "inference", json_text(finding->inference));
    put(object, "remedy", json_string(finding->remedy));
    put(object, "evidence", json_evidence(finding->evidence));
    put(object, "operations", json_indexes(places, finding->operations));
    put(object, "transitions", json_indexes(places, finding->transitions));
    return object;
}

static json_t *json_rank_group(GHashTable *places, const struct rank_group *group)
{
    json_t *object = json_object();
    put(object, "action", json_string(action_name(group->action)));
    put(object, "operations", json_indexes(places, group->operations));
    put(object, "start_ns", json_integer(group->start_ns));
    put(object, "wall_ns", json_integer(group->wall_ns));
    put(object, "sum_ns", json_integer(group->sum_ns));
    put(object, "bytes", json_count(group->bytes));
    put(object, "in_turn", json_boolean(group->in_turn));
    put(object, "most_at_once", json_integer(group->most_at_once));
    put(object, "straggler", json_index(places, group->straggler));
    return object;
}

static void write_timeline(struct json_stream *stream, GHashTable *places,
                           const struct timeline *timeline)
{
    json_write_members(stream, json_provenance(timeline));
    json_open(stream, "operations", '[');
    for (guint i = 0; i < timeline->operations->len; i++)
        json_write(stream, NULL, json_operation(timeline, timeline->operations->pdata[i]));
    json_close(stream, ']');
    json_open(stream, "transitions", '[');
    for (guint i = 0; i < timeline->transitions->len; i++) {
        struct transition *transition = timeline->transitions->pdata[i];
        json_t *item = json_transition(transition);
        put(item, "operations", json_indexes(places, transition->operations));
        json_write(stream, NULL, item);
    }
    json_close(stream, ']');
}

static json_t *json_models(const struct report *report)
{
    json_t *object = json_object();
    json_t *array = put_array(object, "cost_models");
    for (guint i = 0; i < report->cost_models->len; i++)
        json_array_append_new(array, json_cost_model(report->cost_models->pdata[i]));
    array = put_array(object, "predictions");
    for (guint i = 0; i < report->predictions->len; i++)
        json_array_append_new(
            array, json_prediction(&g_array_index(report->predictions, struct prediction, i)));
    return object;
}

static json_t *json_selection(struct selection selection)
{
    json_t *labels = selection.labels ? json_object() : json_null();
    for (unsigned i = 0; selection.labels && i < selection.labels->count; i++)
        put(labels, selection.labels->items[i].name, json_string(selection.labels->items[i].value));
    return json_pack("{so so so}", "last",
                     json_known(selection.last ? (int64_t)selection.last : -1), "since_unix_ns",
                     json_known(selection.since_unix_ns ?: -1), "labels", labels);
}

static json_t *json_verdict(const struct gate_verdict *verdict)
{
    return json_pack("{sb ss so}", "passed", verdict->passed, "reason", verdict->reason, "max_ns",
                     json_known(verdict->gate.max_ns ?: -1));
}

static void write_report(struct json_stream *stream, const struct report *report)
{
    g_autoptr(GHashTable) places = json_places(report->timeline);
    json_open(stream, NULL, '{');
    json_write_members(stream, json_document());
    write_timeline(stream, places, report->timeline);
    json_open(stream, "findings", '[');
    for (guint i = 0; i < report->findings->len; i++)
        json_write(stream, NULL, json_finding(places, report->findings->pdata[i]));
    json_close(stream, ']');
    json_open(stream, "ranks", '[');
    for (guint i = 0; i < report->rank_groups->len; i++)
        json_write(stream, NULL, json_rank_group(places, report->rank_groups->pdata[i]));
    json_close(stream, ']');
    json_write_members(stream, json_models(report));
    if (!selection_is_whole(report->selection))
        json_write(stream, "selection", json_selection(report->selection));
    if (report->verdict)
        json_write(stream, "check", json_verdict(report->verdict));
    if (report->histories)
        json_write_history(stream, places, report->histories);
    json_close(stream, '}');
}

void json_print_report(FILE *file, const struct report *report)
{
    write_report(&(struct json_stream){.file = file}, report);
    fputc('\n', file);
}

void json_print(FILE *file, json_t *value)
{
    json_write(&(struct json_stream){.file = file}, NULL, value);
    fputc('\n', file);
}
