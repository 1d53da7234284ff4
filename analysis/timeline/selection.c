#include "analysis/timeline/selection.h"

#include "analysis/timeline/label_match.h"
#include "analysis/timeline/swaps.h"
#include "common/for_each.h"

static const struct swap *swap_at(const GPtrArray *swaps, guint index)
{
    return swaps->pdata[index];
}

/* An operation goes with its transition. */
static int64_t latest_start_ns(const struct swap *swap)
{
    if (swap->transition)
        return swap->start_ns;
    return ((struct operation *)swap->operations->pdata[swap->operations->len - 1])->start_ns;
}

static bool is_wanted(const struct named_server *server, const struct labels *labels)
{
    return server && labels_include(&server->labels, labels);
}

/* A swap stays whole, also where its command names the server and its ranks do not. */
static bool has_labels(const struct swap *swap, const struct labels *labels)
{
    if (!labels || (swap->transition && is_wanted(swap->transition->target.server, labels)))
        return true;
    FOR_EACH (const struct operation, operation, swap->operations)
        if (is_wanted(operation->target->server, labels))
            return true;
    return false;
}

/* The index of the `count`th swap from the end that has the labels; -1 if there are fewer. */
static int count_back(const GPtrArray *swaps, const struct labels *labels, unsigned count)
{
    int index = swaps->len;
    while (count && --index >= 0)
        count -= has_labels(swap_at(swaps, index), labels);
    return index;
}

/* The index of the first swap that is recent enough, or else their number. */
static guint first_selected(struct selection selection, const struct timeline *timeline,
                            const GPtrArray *swaps)
{
    int oldest = selection.last ? count_back(swaps, selection.labels, selection.last) : 0;
    guint first = MAX(oldest, 0);
    while (first < swaps->len && timeline->origin_unix_ns + latest_start_ns(swap_at(swaps, first)) <
                                     selection.since_unix_ns)
        first++;
    return first;
}

/*
 * The first selected swap must begin more than a pause after the horizon, or an unread rank could
 * belong to it. A lock or a mark may come any time before the rest of its swap, so the swap before
 * it must begin after the horizon too. So must the last swap with the labels, which an error dates.
 */
bool selection_is_settled(struct selection selection, const struct timeline *timeline,
                          int64_t horizon_unix_ns)
{
    if (horizon_unix_ns == INT64_MIN)
        return true;
    g_autoptr(GPtrArray) swaps = swaps_find(timeline);
    guint first = first_selected(selection, timeline, swaps);
    int64_t horizon_ns = horizon_unix_ns - timeline->origin_unix_ns;
    int last = count_back(swaps, selection.labels, 1);
    return last >= 0 && swap_at(swaps, last)->start_ns > horizon_ns && first > 0 &&
           swap_at(swaps, first - 1)->start_ns > horizon_ns &&
           (first == swaps->len || swap_at(swaps, first)->start_ns - RANK_PAUSE_NS > horizon_ns);
}

static void keep_process(GHashTable *kept, const struct process *process)
{
    if (!process)
        return;
    g_hash_table_add(kept, (void *)process);
    g_hash_table_add(kept, (void *)process->server);
}

/* Returns when its first event was. */
static int64_t keep_operation(GHashTable *kept, const struct operation *operation)
{
    const struct caller *caller = operation->caller;
    g_hash_table_add(kept, (void *)operation);
    keep_process(kept, operation->target);
    keep_process(kept, operation->history.suspended_peer);
    keep_process(kept, caller ? caller->process : NULL);
    return MIN(operation->start_ns - operation->tracer_startup_ns,
               caller ? caller->start_ns - caller->tracer_startup_ns : INT64_MAX);
}

/* Returns when the first event of what it keeps was, or INT64_MAX. */
static int64_t keep_swap(GHashTable *kept, const struct swap *swap, int64_t since_ns)
{
    int64_t first_ns = INT64_MAX;
    if (latest_start_ns(swap) < since_ns)
        return first_ns;
    if (swap->transition) {
        g_hash_table_add(kept, (void *)swap->transition);
        keep_process(kept, swap->transition->process);
        keep_process(kept, &swap->transition->target);
        first_ns = swap->start_ns;
    }
    for (guint i = 0; i < swap->operations->len; i++) {
        const struct operation *operation = swap->operations->pdata[i];
        int64_t ns = operation->start_ns >= since_ns ? keep_operation(kept, operation) : INT64_MAX;
        first_ns = MIN(first_ns, ns);
    }
    return first_ns;
}

bool selection_apply(struct selection selection, struct timeline *timeline)
{
    g_autoptr(GPtrArray) swaps = swaps_find(timeline);
    g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);
    int64_t first_ns = INT64_MAX;
    for (guint i = first_selected(selection, timeline, swaps); i < swaps->len; i++) {
        if (!has_labels(swap_at(swaps, i), selection.labels))
            continue;
        int64_t ns =
            keep_swap(kept, swap_at(swaps, i), selection.since_unix_ns - timeline->origin_unix_ns);
        first_ns = MIN(first_ns, ns);
    }
    if (first_ns == INT64_MAX)
        return false;
    keep_members(timeline->operations, kept);
    keep_members(timeline->transitions, kept);
    keep_members(timeline->processes, kept);
    keep_members(timeline->servers, kept);
    timeline_move_origin(timeline, MAX(first_ns, 0));
    return true;
}

int64_t last_swap_unix_ns(struct selection selection, const struct timeline *timeline)
{
    g_autoptr(GPtrArray) swaps = swaps_find(timeline);
    int last = count_back(swaps, selection.labels, 1);
    return last < 0 ? INT64_MIN : timeline->origin_unix_ns + swap_at(swaps, last)->start_ns;
}
