#include "analysis/timeline/swaps.h"

#include "common/units.h"

/* The swap that a job's next operation may join. */
struct open_swap {
    struct swap *swap;
    bool inward; /* it puts the server back */
    int64_t end_ns;
};

/* A target's last operation outside a transition, and the swap that it went to. */
struct last_step {
    const struct operation *operation;
    struct swap *swap;
};

struct grouping {
    GPtrArray *swaps;
    GHashTable *by_job;    /* struct open_swap * */
    GHashTable *by_target; /* struct last_step * */
};

static void swap_free(void *item)
{
    struct swap *swap = item;
    g_ptr_array_unref(swap->operations);
    g_free(swap);
}

static struct swap *add_swap(GPtrArray *swaps, const struct transition *transition,
                             int64_t start_ns)
{
    struct swap *swap = g_new(struct swap, 1);
    *swap = (struct swap){transition, g_ptr_array_sized_new(2), start_ns};
    g_ptr_array_add(swaps, swap);
    return swap;
}

static void *entry_for(GHashTable *table, const void *key, size_t size)
{
    void *entry = g_hash_table_lookup(table, key);
    if (!entry)
        g_hash_table_insert(table, (void *)key, entry = g_malloc0(size));
    return entry;
}

static bool is_inward(enum action action)
{
    return action == ACTION_RESTORE || action == ACTION_UNLOCK;
}

/* Whether it is in the swap of its target's operation `before`, however long the pause between. */
static bool completes(const struct operation *operation, const struct operation *before)
{
    if (operation->action == ACTION_CHECKPOINT)
        return before->action == ACTION_LOCK && before->status == OPERATION_OK;
    if (operation->action != ACTION_UNLOCK)
        return false;
    if (before->action == ACTION_CHECKPOINT)
        return before->status != OPERATION_OK;
    return before->action == ACTION_LOCK || before->action == ACTION_RESTORE;
}

static bool is_next_rank(const struct operation *operation, const struct last_step *last,
                         const struct open_swap *open)
{
    return open->swap && open->swap != last->swap && open->inward == is_inward(operation->action) &&
           operation->start_ns - open->end_ns <= RANK_PAUSE_NS;
}

static struct swap *place(struct grouping *grouping, const struct operation *operation)
{
    const struct process *target = operation->target;
    struct last_step *last = entry_for(grouping->by_target, target, sizeof *last);
    struct open_swap *open =
        entry_for(grouping->by_job, GUINT_TO_POINTER(target->job), sizeof *open);

    if (!last->operation || !completes(operation, last->operation)) {
        if (!is_next_rank(operation, last, open))
            *open = (struct open_swap){add_swap(grouping->swaps, NULL, operation->start_ns),
                                       is_inward(operation->action), INT64_MIN};
        last->swap = open->swap;
    }
    last->operation = operation;
    if (last->swap == open->swap)
        open->end_ns = MAX(open->end_ns, operation_end_ns(operation));
    return last->swap;
}

static int earliest_first(const void *a, const void *b)
{
    const struct swap *one = *(struct swap *const *)a, *other = *(struct swap *const *)b;
    return ORDER(one->start_ns, other->start_ns);
}

GPtrArray *swaps_find(const struct timeline *timeline)
{
    g_autoptr(GHashTable) by_transition = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) by_job = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) by_target = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct grouping grouping = {g_ptr_array_new_with_free_func(swap_free), by_job, by_target};

    for (guint i = 0; i < timeline->transitions->len; i++) {
        struct transition *transition = timeline->transitions->pdata[i];
        g_hash_table_insert(by_transition, transition,
                            add_swap(grouping.swaps, transition, transition->start_ns));
    }
    for (guint i = 0; i < timeline->operations->len; i++) {
        struct operation *operation = timeline->operations->pdata[i];
        struct swap *swap = g_hash_table_lookup(by_transition, operation->transition);
        if (swap)
            g_hash_table_remove(by_target, operation->target);
        else
            swap = place(&grouping, operation);
        g_ptr_array_add(swap->operations, operation);
    }
    g_ptr_array_sort(grouping.swaps, earliest_first);
    return grouping.swaps;
}
