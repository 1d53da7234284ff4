#include "analysis/figures/transition_series.h"

#include "analysis/figures/groups.h"
#include "analysis/figures/series.h"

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

static guint hash_labels_and_cause(const void *item)
{
    const struct transition *transition = item;
    return g_str_hash(transition->target.labels) * 31 + g_str_hash(transition->cause);
}

static gboolean in_one_series(const void *one, const void *other)
{
    const struct transition *a = one, *b = other;
    return g_str_equal(a->target.labels, b->target.labels) && transition_repeats(a, b);
}

static void series_free(void *pointer)
{
    struct transition_series *series = pointer;
    g_ptr_array_unref(series->transitions);
    g_free(series);
}

static int shortest_first(const void *a, const void *b)
{
    return ORDER((*(struct transition *const *)a)->duration_ns,
                 (*(struct transition *const *)b)->duration_ns);
}

GPtrArray *transition_series_find(const struct timeline *timeline)
{
    GPtrArray *all = g_ptr_array_new_with_free_func(series_free);
    g_autoptr(GPtrArray) groups =
        groups_of(timeline->transitions, hash_labels_and_cause, in_one_series);
    for (guint i = 0; i < groups->len; i++) {
        struct transition_series *series = g_new(struct transition_series, 1);
        series->transitions = g_ptr_array_ref(groups->pdata[i]);
        g_ptr_array_sort(series->transitions, shortest_first);
        series->typical = series->transitions->pdata[(series->transitions->len - 1) / 2];
        g_ptr_array_add(all, series);
    }
    return all;
}

int transition_series_most_telling_first(const void *a, const void *b)
{
    const struct transition *one = (*(struct transition_series *const *)a)->typical;
    const struct transition *other = (*(struct transition_series *const *)b)->typical;
    return ORDER(one->status == OPERATION_OK, other->status == OPERATION_OK)
               ?: ORDER(other->start_ns, one->start_ns);
}
