/* The small values that every document of ours is made of. */
#include <math.h>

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
