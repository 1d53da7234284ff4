#include "analysis/describe/starts.h"

#include <string.h>

static int compare_kinds(const struct transition *a, const struct transition *b)
{
    return strcmp(a->target.labels, b->target.labels)
               ?: ORDER(b->started.kind, a->started.kind) ?: ORDER(a->started.cause, b->started.cause);
}

static int compare_starts(const void *a, const void *b)
{
    const struct transition *left = *(struct transition *const *)a;
    const struct transition *right = *(struct transition *const *)b;
    return compare_kinds(left, right)
               ?: ORDER(left->started.duration_ns, right->started.duration_ns);
}

GArray *start_series_find(const struct timeline *timeline, bool each_alone)
{
    g_autoptr(GPtrArray) starts = g_ptr_array_new();
    for (guint i = 0; i < timeline->transitions->len; i++)
        if (((struct transition *)timeline->transitions->pdata[i])->started.reason)
            g_ptr_array_add(starts, timeline->transitions->pdata[i]);
    if (!each_alone)
        g_ptr_array_sort(starts, compare_starts);

    GArray *all = g_array_new(FALSE, FALSE, sizeof(struct start_series));
    for (guint first = 0, count; first < starts->len; first += count) {
        for (count = 1; !each_alone && first + count < starts->len &&
                        compare_kinds(starts->pdata[first], starts->pdata[first + count]) == 0;)
            count++;
        struct start_series series = {starts->pdata[first + (count - 1) / 2], count};
        g_array_append_val(all, series);
    }
    return all;
}

char *describe_start(const struct start_series *series)
{
    const struct event_started *started = &series->typical->started;
    GString *text = g_string_new(NULL);
    int64_t saved_ns;
    if (series->count > 1)
        g_string_append_printf(text, "the median of %u; ", series->count);
    if (start_saved(started, &saved_ns))
        g_string_append_printf(text, "%s %s against an ordinary start of %s",
                               saved_ns < 0 ? "lost" : "saved", format_duration(ABS(saved_ns)).text,
                               format_duration((int64_t)started->ordinary_ns).text);
    else if (started->ordinary_ns)
        g_string_append_printf(text, "the server itself took %s; ",
                               format_duration((int64_t)started->ordinary_ns).text);
    return g_string_free(g_string_append(text, started->reason), FALSE);
}
