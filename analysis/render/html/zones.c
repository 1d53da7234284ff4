/* The time zone in which the page was written. Its dates stay in that zone for every reader. */
#include "analysis/render/html/page.h"

/* Adds the zone that holds at that time, unless it is the last one of the list. */
static void add_zone(json_t *zones, const struct timeline *timeline, int64_t ns)
{
    g_autoptr(GDateTime) time =
        g_date_time_new_from_unix_local((timeline->origin_unix_ns + ns) / NS_PER_S);
    const char *name = g_date_time_get_timezone_abbreviation(time);
    double origin_ms = (double)timeline->origin_unix_ns / NS_PER_MS +
                       (double)g_date_time_get_utc_offset(time) / 1000;
    json_t *last = json_array_get(zones, json_array_size(zones) - 1);
    if (!last || json_real_value(json_object_get(last, "origin_local_ms")) != origin_ms)
        json_array_append_new(zones, json_pack("{sI sf ss}", "from_ns", (json_int_t)ns,
                                               "origin_local_ms", origin_ms, "name", name));
}

/* A trace may run into summer time. Each zone holds until the next, in the order of `from_ns`. */
json_t *page_zones(const struct page *page)
{
    const struct timeline *timeline = page->report->timeline;
    json_t *zones = json_array();
    for (guint i = 0; i < timeline->operations->len; i++)
        add_zone(zones, timeline, ((struct operation *)timeline->operations->pdata[i])->start_ns);
    for (guint i = 0; i < timeline->transitions->len; i++)
        add_zone(zones, timeline, ((struct transition *)timeline->transitions->pdata[i])->start_ns);
    return zones;
}
