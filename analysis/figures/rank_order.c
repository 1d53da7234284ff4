#include "analysis/figures/rank_order.h"

#include "analysis/figures/overlap.h"

/* Shares of the time for which the ranks could have overlapped. */
#define MOST_OVERLAP_IN_TURN 0.1
#define LEAST_OVERLAP_AT_ONCE 0.5

#define COPIES_SHARE 0.5
#define STRAGGLER_RATIO 1.5
#define STRAGGLER_LEAST_NS (50 * NS_PER_MS)

/* Ranks that are asked at once still run in turn if each copy waits for the one before it. */
static bool copied_in_turn(const struct rank_group *group)
{
    int64_t longest_ns = 0;
    for (guint i = 0; i < group->operations->len; i++) {
        const struct operation *operation = group->operations->pdata[i];
        longest_ns = MAX(longest_ns, phase_sum(operation, PHASE_COPY).duration_ns);
    }
    struct overlap copies = overlap_of_copies(group->operations);
    int64_t others_ns = copies.busy_ns + copies.beside_ns - longest_ns;
    return share_of(copies.busy_ns, group->wall_ns) >= COPIES_SHARE &&
           others_ns >= longest_ns / 2 && copies.beside_ns <= MOST_OVERLAP_IN_TURN * others_ns;
}

static void judge_order(struct rank_group *group)
{
    struct overlap overlap = overlap_of_operations(group->operations);
    double share = share_of(overlap.beside_ns, group->sum_ns - group->longest_ns);
    group->most_at_once = overlap.most_at_once;
    group->copied_in_turn = share > MOST_OVERLAP_IN_TURN && copied_in_turn(group);
    group->in_turn = share <= MOST_OVERLAP_IN_TURN || group->copied_in_turn;
    /* One that failed at once may be gone before the last has started. */
    group->at_once = !group->in_turn && share >= LEAST_OVERLAP_AT_ONCE &&
                     overlap.most_at_once >= group->operations->len - group->failed;
}

/* In turn, every rank waits for the longest. Otherwise, all wait for the last to end. */
static const struct operation *waited_for(const struct rank_group *group)
{
    const struct operation *found = group->operations->pdata[0];
    for (guint i = 1; i < group->operations->len; i++) {
        const struct operation *rank = group->operations->pdata[i];
        if (group->in_turn ? rank->duration_ns > found->duration_ns
                           : operation_end_ns(rank) > operation_end_ns(found))
            found = rank;
    }
    return found;
}

/* A failure's time says nothing of the usual one. And nobody knows when an unfinished rank ends. */
static void find_straggler(struct rank_group *group)
{
    const struct operation *suspect = waited_for(group);
    g_autoptr(GArray) times = g_array_new(false, false, sizeof(int64_t));
    g_autoptr(GArray) ends = g_array_new(false, false, sizeof(int64_t));
    for (guint i = 0; i < group->operations->len; i++) {
        const struct operation *rank = group->operations->pdata[i];
        if (rank == suspect || rank->status == OPERATION_FAILED)
            continue;
        if (rank->status == OPERATION_UNFINISHED)
            return;
        int64_t end_ns = operation_end_ns(rank);
        g_array_append_val(times, rank->duration_ns);
        g_array_append_val(ends, end_ns);
    }
    if (!times->len || group->copied_in_turn)
        return;

    group->others_ns = median(times);
    int64_t after_most_ns = operation_end_ns(suspect) - median(ends);
    int64_t after_all_ns = operation_end_ns(suspect) - g_array_index(ends, int64_t, ends->len - 1);
    bool slow = suspect->duration_ns >= STRAGGLER_RATIO * group->others_ns;
    bool late = !group->in_turn && after_all_ns >= (STRAGGLER_RATIO - 1) * group->others_ns;
    int64_t waited_ns = group->in_turn ? suspect->duration_ns - group->others_ns
                        : slow         ? after_most_ns
                                       : after_all_ns;
    if ((slow || late) && waited_ns >= STRAGGLER_LEAST_NS) {
        group->straggler = suspect;
        group->straggler_is_slow = slow;
        group->waited_ns = waited_ns;
    }
}

void rank_group_judge(struct rank_group *group)
{
    judge_order(group);
    find_straggler(group);
}
