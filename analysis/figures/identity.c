#include "analysis/figures/identity.h"

#include "analysis/figures/figures.h"
#include "analysis/figures/groups.h"

static int by_number(const void *a, const void *b)
{
    return ORDER(*(const int32_t *)a, *(const int32_t *)b);
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void add_gpus(GPtrArray *gpus, GHashTable *seen, const char *list)
{
    g_auto(GStrv) uuids = g_strsplit(list, ",", -1);
    for (char **uuid = uuids; *uuid; uuid++) {
        if (g_hash_table_contains(seen, *uuid))
            continue;
        char *copy = g_strdup(*uuid);
        g_ptr_array_add(gpus, copy);
        g_hash_table_add(seen, copy);
    }
}

struct identity_sum *identity_sum_of(const GPtrArray *operations)
{
    struct identity_sum *sum = g_new(struct identity_sum, 1);
    *sum = (struct identity_sum){"", g_array_new(false, false, sizeof(int32_t)),
                                 g_ptr_array_new_with_free_func(g_free)};
    g_autoptr(GHashTable) ranks = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) gpus = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < operations->len; i++) {
        const struct operation *operation = operations->pdata[i];
        int32_t rank = operation->target->rank;
        if (i == 0)
            sum->labels = operation->target->labels;
        if (rank >= 0 && g_hash_table_add(ranks, GINT_TO_POINTER(rank)))
            g_array_append_val(sum->ranks, rank);
        add_gpus(sum->gpus, gpus, operation->gpus);
    }
    g_array_sort(sum->ranks, by_number);
    g_ptr_array_sort(sum->gpus, by_text);
    return sum;
}

void identity_sum_free(struct identity_sum *sum)
{
    g_array_unref(sum->ranks);
    g_ptr_array_unref(sum->gpus);
    g_free(sum);
}

guint operation_labels_hash(const void *operation)
{
    return g_str_hash(((const struct operation *)operation)->target->labels);
}

gboolean same_labels(const void *a, const void *b)
{
    const struct operation *one = a, *other = b;
    return g_str_equal(one->target->labels, other->target->labels);
}

GPtrArray *operations_by_labels(const struct timeline *timeline)
{
    return groups_of(timeline->operations, operation_labels_hash, same_labels);
}

bool timeline_has_several_names(const struct timeline *timeline)
{
    for (guint i = 0; i < timeline->servers->len; i++)
        if (((const struct named_server *)timeline->servers->pdata[i])->labels.count)
            return timeline->servers->len > 1;
    return false;
}
