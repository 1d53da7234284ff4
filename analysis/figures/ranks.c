#include "analysis/figures/ranks.h"

#include "analysis/figures/overlap.h"
#include "analysis/timeline/swaps.h"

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
    /* A rank that failed at once may be gone before the last has started. */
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

/* ckscope's own commands start some restores late on purpose (control/job/head_start.h). */
static bool may_have_waves(const struct rank_group *group)
{
    const struct operation *first = group->operations->pdata[0];
    return group->action == ACTION_RESTORE && first->transition && !first->transition->from_marks;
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
    bool late = !group->in_turn && !may_have_waves(group) &&
                after_all_ns >= (STRAGGLER_RATIO - 1) * group->others_ns;
    int64_t waited_ns = group->in_turn ? suspect->duration_ns - group->others_ns
                        : slow         ? after_most_ns
                                       : after_all_ns;
    if ((slow || late) && waited_ns >= STRAGGLER_LEAST_NS) {
        group->straggler = suspect;
        group->straggler_is_slow = slow;
        group->waited_ns = waited_ns;
    }
}

/* Fills in the group from `most_at_once` on: how its ranks shared the time, and who was last. */
static void rank_group_judge(struct rank_group *group)
{
    judge_order(group);
    find_straggler(group);
}

/* A group that may still grow. */
struct round {
    struct rank_group *group; /* or NULL */
    GHashTable *members;      /* struct operation *, by target */
};

/* The rounds of one job that may still gain ranks. */
struct open_rounds {
    struct round checkpoints, restores;
};

static void rank_group_free(void *pointer)
{
    struct rank_group *group = pointer;
    g_ptr_array_unref(group->operations);
    g_free(group);
}

static void round_close(struct round *round)
{
    round->group = NULL;
    g_clear_pointer(&round->members, g_hash_table_unref);
}

static void open_rounds_free(void *pointer)
{
    struct open_rounds *rounds = pointer;
    round_close(&rounds->checkpoints);
    round_close(&rounds->restores);
    g_free(rounds);
}

/* A command knows its ranks. Marks do not. */
static struct open_rounds *rounds_of(GHashTable *jobs, const struct operation *operation)
{
    const struct transition *transition = operation->transition;
    void *key = transition && !transition->from_marks ? (void *)transition
                                                      : GUINT_TO_POINTER(operation->target->job);
    if (!g_hash_table_contains(jobs, key))
        g_hash_table_insert(jobs, key, g_new0(struct open_rounds, 1));
    return g_hash_table_lookup(jobs, key);
}

static bool same_run(const struct event_probe_run *a, const struct event_probe_run *b)
{
    return a->ranks > 1 && a->size == b->size && a->allocations == b->allocations &&
           a->increments == b->increments && a->repeat == b->repeat;
}

static bool follows(const struct rank_group *group, const struct operation *operation)
{
    const struct operation *first = group->operations->pdata[0];
    if (first->probe_run && operation->probe_run)
        return same_run(first->probe_run, operation->probe_run);
    return operation->start_ns - (group->start_ns + group->wall_ns) <= RANK_PAUSE_NS;
}

static void round_open(struct round *round, GPtrArray *groups, const struct operation *first)
{
    round_close(round);
    round->members = g_hash_table_new(NULL, NULL);
    round->group = g_new0(struct rank_group, 1);
    round->group->action = first->action;
    round->group->start_ns = first->start_ns;
    round->group->operations = g_ptr_array_new();
    g_ptr_array_add(groups, round->group);
}

static void round_join(struct round *round, struct operation *operation)
{
    struct rank_group *group = round->group;
    g_hash_table_insert(round->members, (void *)operation->target, operation);
    g_ptr_array_add(group->operations, operation);
    group->wall_ns = MAX(group->wall_ns, operation_end_ns(operation) - group->start_ns);
    group->longest_ns = MAX(group->longest_ns, operation->duration_ns);
    group->sum_ns += operation->duration_ns;
    group->bytes += operation->bytes;
    group->failed += operation->status == OPERATION_FAILED;
    group->unfinished += operation->status == OPERATION_UNFINISHED;
}

/* A restore ends a round of checkpoints, and the reverse, unless it failed. */
static void place(struct open_rounds *rounds, GPtrArray *groups, struct operation *operation)
{
    bool restores = operation->action == ACTION_RESTORE;
    bool failed = operation->status == OPERATION_FAILED;
    if (!failed)
        round_close(restores ? &rounds->checkpoints : &rounds->restores);

    struct round *round = restores ? &rounds->restores : &rounds->checkpoints;
    const struct operation *earlier =
        round->group ? g_hash_table_lookup(round->members, operation->target) : NULL;
    if (failed && earlier && earlier->status == OPERATION_OK)
        return; /* asked for twice */
    if (!round->group || earlier || !follows(round->group, operation))
        round_open(round, groups, operation);
    round_join(round, operation);
}

GPtrArray *rank_groups_find(const struct timeline *timeline)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_autoptr(GHashTable) jobs = g_hash_table_new_full(NULL, NULL, NULL, open_rounds_free);
    for (guint i = 0; i < timeline->operations->len; i++) {
        struct operation *operation = timeline->operations->pdata[i];
        if (action_copies(operation->action) && !operation_had_nothing_to_copy(operation))
            place(rounds_of(jobs, operation), all, operation);
    }

    GPtrArray *groups = g_ptr_array_new_with_free_func(rank_group_free);
    for (guint i = 0; i < all->len; i++) {
        struct rank_group *group = all->pdata[i];
        if (group->operations->len < 2) {
            rank_group_free(group);
            continue;
        }
        rank_group_judge(group);
        g_ptr_array_add(groups, group);
    }
    return groups;
}

const struct rank_group *rank_groups_worst(const GPtrArray *groups, enum action action,
                                           unsigned *rounds)
{
    const struct rank_group *worst = NULL;
    *rounds = 0;
    for (guint i = 0; i < groups->len; i++) {
        const struct rank_group *group = groups->pdata[i];
        if (group->action != action)
            continue;
        ++*rounds;
        int order = worst ? ORDER(rank_group_ok(worst), rank_group_ok(group)) : 1;
        if (order > 0 || (order == 0 && group->wall_ns > worst->wall_ns))
            worst = group;
    }
    return worst;
}

bool rank_group_ok(const struct rank_group *group)
{
    return !group->failed && !group->unfinished;
}
