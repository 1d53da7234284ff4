/* The small values and the groups of keys that several JSON objects have. */
#include <math.h>

#include "analysis/figures/identity.h"
#include "analysis/render/json_objects.h"

json_t *json_count(uint64_t count)
{
    return json_integer(MIN(count, INT64_MAX));
}

json_t *json_known(int64_t value)
{
    return value < 0 ? json_null() : json_integer(value);
}

json_t *json_ratio(double value)
{
    return value >= 0 && isfinite(value) ? json_real(value) : json_null();
}

json_t *json_text(const char *text)
{
    return text && *text ? json_string(text) : json_null();
}

GHashTable *json_places(const struct timeline *timeline)
{
    GHashTable *places = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < timeline->operations->len; i++)
        g_hash_table_insert(places, timeline->operations->pdata[i], GUINT_TO_POINTER(i));
    for (guint i = 0; i < timeline->transitions->len; i++)
        g_hash_table_insert(places, timeline->transitions->pdata[i], GUINT_TO_POINTER(i));
    return places;
}

json_t *json_index(GHashTable *places, const void *item)
{
    if (!item)
        return json_null();
    return json_integer(GPOINTER_TO_UINT(g_hash_table_lookup(places, item)));
}

static json_t *json_labels(const struct named_server *server)
{
    json_t *labels = json_object();
    for (unsigned i = 0; server && i < server->labels.count; i++)
        put(labels, server->labels.items[i].name, json_string(server->labels.items[i].value));
    return labels;
}

void put_server(json_t *object, const struct named_server *server)
{
    put(object, "server", json_text(server ? server->name : NULL));
    put(object, "labels", json_labels(server));
}

void put_identity(json_t *object, const struct operation *operation)
{
    put_server(object, operation->target->server);
    put(object, "rank", json_known(operation->target->rank));
    json_t *gpus = put_array(object, "gpus");
    g_auto(GStrv) uuids = g_strsplit(operation->gpus, ",", -1);
    for (char **uuid = uuids; *uuid; uuid++)
        json_array_append_new(gpus, json_string(*uuid));
}

void put_identity_sum(json_t *object, const struct named_server *server,
                      const GPtrArray *operations)
{
    g_autoptr(IdentitySum) sum = identity_sum_of(operations);
    put(object, "labels", json_labels(server));
    json_t *ranks = put_array(object, "rank_numbers");
    for (guint i = 0; i < sum->ranks->len; i++)
        json_array_append_new(ranks, json_integer(g_array_index(sum->ranks, int32_t, i)));
    json_t *gpus = put_array(object, "gpus");
    for (guint i = 0; i < sum->gpus->len; i++)
        json_array_append_new(gpus, json_string(sum->gpus->pdata[i]));
}
