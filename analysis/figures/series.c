#include "analysis/figures/series.h"

#include "analysis/figures/groups.h"
#include "analysis/figures/identity.h"

/* The driver's own state makes the image of one workload vary by about this much. */
#define SIZE_TOLERANCE 0.05

bool about_as_many(uint64_t bytes, uint64_t other_bytes)
{
    return MIN(bytes, other_bytes) >= (1 - SIZE_TOLERANCE) * MAX(bytes, other_bytes);
}

bool same_size(const struct operation *a, const struct operation *b)
{
    if (a->probe_run && b->probe_run && action_copies(a->action))
        return a->probe_run->size == b->probe_run->size;
    return about_as_many(a->bytes, b->bytes);
}

static gboolean repeats(const void *one, const void *other)
{
    const struct operation *a = one, *b = other;
    return same_labels(a, b) && a->action == b->action && a->toggle == b->toggle &&
           a->status == b->status && a->result == b->result &&
           a->target_traced == b->target_traced && a->start_missing == b->start_missing &&
           operation_mode(a) == operation_mode(b) && same_store(a, b) && same_size(a, b);
}

static void series_free(void *pointer)
{
    struct series *series = pointer;
    g_ptr_array_unref(series->operations);
    g_free(series);
}

static int shortest_first(const void *a, const void *b)
{
    return ORDER((*(struct operation *const *)a)->duration_ns,
                 (*(struct operation *const *)b)->duration_ns);
}

static struct series *series_new(GPtrArray *operations)
{
    struct series *series = g_new0(struct series, 1);
    series->operations = g_ptr_array_ref(operations);
    series->start_ns = ((struct operation *)operations->pdata[0])->start_ns;
    g_ptr_array_sort(operations, shortest_first);
    series->typical = operations->pdata[(operations->len - 1) / 2];

    g_autoptr(GHashTable) targets = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < operations->len; i++)
        g_hash_table_add(targets, (void *)((struct operation *)operations->pdata[i])->target);
    series->targets = g_hash_table_size(targets);
    return series;
}

GPtrArray *series_find(const struct timeline *timeline)
{
    GPtrArray *all = g_ptr_array_new_with_free_func(series_free);
    g_autoptr(GPtrArray) groups = groups_of(timeline->operations, operation_labels_hash, repeats);
    for (guint i = 0; i < groups->len; i++)
        g_ptr_array_add(all, series_new(groups->pdata[i]));
    return all;
}

int series_most_telling_first(const void *a, const void *b)
{
    const struct operation *one = (*(struct series *const *)a)->typical;
    const struct operation *other = (*(struct series *const *)b)->typical;
    return ORDER(one->status == OPERATION_OK, other->status == OPERATION_OK)
               ?: ORDER(other->duration_ns, one->duration_ns);
}
