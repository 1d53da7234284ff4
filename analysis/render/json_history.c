#include "analysis/history/describe_history.h"
#include "analysis/render/json_objects.h"

static json_t *json_run(GHashTable *places, const struct run *run)
{
    json_t *object = json_object();
    put(object, "start_ns", json_integer(run->start_ns));
    put(object, "duration_ns", json_integer(run->duration_ns));
    put(object, "bytes", json_count(run->bytes));
    put(object, "status", json_string(status_name(run->status)));
    put(object, "timed", json_boolean(run->timed));
    put(object, "operation", json_index(places, run->operation));
    put(object, "transition", json_index(places, run->transition));
    return object;
}

static json_t *json_shift(const struct trend *trend, const struct shift *shift)
{
    json_t *object = json_object();
    put(object, "run", json_integer(shift->run - &g_array_index(trend->runs, struct run, 0)));
    put(object, "start_ns", json_integer(shift->run->start_ns));
    put(object, "before_ns", json_integer(shift->before_ns));
    put(object, "after_ns", json_integer(shift->after_ns));
    put(object, "cause", json_text(shift->cause));
    g_autofree char *text = describe_shift(shift);
    put(object, "text", json_string(text));
    return object;
}

static json_t *json_trend(const struct trend *trend)
{
    json_t *object = json_object();
    put(object, "name", json_string(trend->name));
    put(object, "kind", json_string(trend->is_transition ? "transition" : "action"));
    put(object, "title", json_string(describe_trend(trend).text));
    put(object, "minor", json_boolean(trend->is_minor));
    put(object, "timed", json_integer(trend->timed));
    put(object, "failed", json_integer(trend->failed));
    put(object, "unfinished", json_integer(trend->unfinished));
    put(object, "median_ns", json_known(trend->timed ? trend->median_ns : -1));
    put(object, "p95_ns", json_known(trend->timed ? trend->p95_ns : -1));
    put(object, "worst_ns", json_known(trend->timed ? trend->worst_ns : -1));
    put(object, "last_ns", json_known(trend->timed ? trend->last_ns : -1));
    put(object, "direction", json_string(trend_direction(trend)));
    put(object, "ratio", json_ratio(trend_ratio(trend)));
    json_t *changes = put_array(object, "changes");
    for (guint i = 0; i < trend->shifts->len; i++)
        json_array_append_new(changes,
                              json_shift(trend, &g_array_index(trend->shifts, struct shift, i)));
    return object;
}

static void write_trend(struct json_stream *stream, GHashTable *places, const struct trend *trend)
{
    json_open(stream, NULL, '{');
    json_write_members(stream, json_trend(trend));
    json_open(stream, "runs", '[');
    for (guint i = 0; i < trend->runs->len; i++)
        json_write(stream, NULL, json_run(places, &g_array_index(trend->runs, struct run, i)));
    json_close(stream, ']');
    json_close(stream, '}');
}

void json_write_history(struct json_stream *stream, GHashTable *places, const GPtrArray *histories)
{
    json_open(stream, "history", '[');
    for (guint i = 0; i < histories->len; i++) {
        const struct server_history *history = histories->pdata[i];
        json_t *server = json_object();
        put_server(server, history->server);
        json_open(stream, NULL, '{');
        json_write_members(stream, server);
        json_open(stream, "trends", '[');
        for (guint j = 0; j < history->trends->len; j++)
            write_trend(stream, places, history->trends->pdata[j]);
        json_close(stream, ']');
        json_close(stream, '}');
    }
    json_close(stream, ']');
}
