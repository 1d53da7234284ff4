#include "analysis/transition_series.h"

#include "analysis/series.h"

static bool same_mode(const struct operation *a, const struct operation *b)
{
    return a && b ? operation_mode(a) == operation_mode(b) && same_store(a, b) : a == b;
}

bool transition_repeats(const struct transition *a, const struct transition *b)
{
    return a->command == b->command && a->status == b->status && a->from_marks == b->from_marks &&
           a->ranks == b->ranks && g_str_equal(a->cause, b->cause) &&
           transition_reached_answer(a) == transition_reached_answer(b) &&
           same_mode(transition_first_copy(a), transition_first_copy(b)) &&
           about_as_many(transition_bytes(a), transition_bytes(b));
}

static void series_free(void *pointer)
{
    struct transition_series *series = pointer;
    g_ptr_array_unref(series->transitions);
    g_free(series);
}

/* `lists` holds the series of each text of labels and cause, of which there may be very many. */
static struct transition_series *series_for(GPtrArray *all, GHashTable *lists,
                                            const struct transition *transition)
{
    g_autofree char *key = g_strconcat(transition->target.labels, ",,", transition->cause, NULL);
    GPtrArray *own = g_hash_table_lookup(lists, key);
    if (!own)
        g_hash_table_insert(lists, g_steal_pointer(&key), own = g_ptr_array_new());
    for (guint i = 0; i < own->len; i++) {
        struct transition_series *series = own->pdata[i];
        if (transition_repeats(series->transitions->pdata[0], transition))
            return series;
    }
    struct transition_series *series = g_new0(struct transition_series, 1);
    series->transitions = g_ptr_array_new();
    g_ptr_array_add(all, series);
    g_ptr_array_add(own, series);
    return series;
}

static int shortest_first(const void *a, const void *b)
{
    return ORDER((*(struct transition *const *)a)->duration_ns,
                 (*(struct transition *const *)b)->duration_ns);
}

GPtrArray *transition_series_find(const struct timeline *timeline)
{
    GPtrArray *all = g_ptr_array_new_with_free_func(series_free);
    g_autoptr(GHashTable) lists =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < timeline->transitions->len; i++) {
        struct transition *transition = timeline->transitions->pdata[i];
        g_ptr_array_add(series_for(all, lists, transition)->transitions, transition);
    }
    for (guint i = 0; i < all->len; i++) {
        struct transition_series *series = all->pdata[i];
        g_ptr_array_sort(series->transitions, shortest_first);
        series->typical = series->transitions->pdata[(series->transitions->len - 1) / 2];
    }
    return all;
}

int transition_series_most_telling_first(const void *a, const void *b)
{
    const struct transition *one = (*(struct transition_series *const *)a)->typical;
    const struct transition *other = (*(struct transition_series *const *)b)->typical;
    int order = ORDER(one->status == OPERATION_OK, other->status == OPERATION_OK);
    return order ? order : ORDER(other->start_ns, one->start_ns);
}
