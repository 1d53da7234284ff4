#include "analysis/history/trends.h"

#include "analysis/history/levels.h"
#include "analysis/timeline/swaps.h"

#define OUTLIER_RATIO 3
#define FEWEST_WITH_OUTLIER 3

#define COMMANDS (TRANSITION_CHECK + 1)
#define ACTIONS (ACTION_QUERY + 1)

/* A server's runs so far: for each command, and then for each action. */
struct tally {
    GArray *runs[COMMANDS + ACTIONS];
    const struct swap *last_swap[ACTIONS];
};

static struct tally *tally_of(GHashTable *tallies, const struct named_server *server)
{
    struct tally *tally = g_hash_table_lookup(tallies, server);
    if (!tally)
        g_hash_table_insert(tallies, (void *)server, tally = g_new0(struct tally, 1));
    return tally;
}

static void add_run(GArray **runs, struct run run)
{
    if (!*runs)
        *runs = g_array_new(false, false, sizeof(struct run));
    g_array_append_val(*runs, run);
}

static void add_rank(struct run *run, const struct operation *rank)
{
    run->duration_ns = MAX(run->duration_ns, operation_end_ns(rank) - run->start_ns);
    run->bytes += rank->bytes;
    if (run->status != OPERATION_FAILED && rank->status != OPERATION_OK)
        run->status = rank->status;
    run->timed &= rank->status == OPERATION_OK && !rank->start_missing;
    if (!run->operation || rank->duration_ns > run->operation->duration_ns)
        run->operation = rank;
}

static void take_operation(struct tally *tally, const struct swap *swap,
                           const struct operation *operation)
{
    GArray **runs = &tally->runs[COMMANDS + operation->action];
    if (tally->last_swap[operation->action] != swap)
        add_run(runs, (struct run){.start_ns = operation->start_ns, .timed = true});
    tally->last_swap[operation->action] = swap;
    add_rank(&g_array_index(*runs, struct run, (*runs)->len - 1), operation);
}

static void take_transition(struct tally *tally, const struct transition *transition)
{
    struct run run = {
        .start_ns = transition->start_ns,
        .duration_ns = transition->duration_ns,
        .bytes = transition_bytes(transition),
        .status = transition->status,
        .timed = transition->status == OPERATION_OK,
        .transition = transition,
        .operation = transition_first_copy(transition),
    };
    add_run(&tally->runs[transition->command], run);
}

/* A transition that was refused may have no server, but its pid's last one tells whose it is. */
static const struct named_server *server_of(const struct swap *swap, GHashTable *by_pid)
{
    void *pid = GINT_TO_POINTER(swap->transition->target.pid);
    if (swap->transition->target.server)
        g_hash_table_insert(by_pid, pid, (void *)swap->transition->target.server);
    return g_hash_table_lookup(by_pid, pid);
}

static GHashTable *tally_runs(const struct timeline *timeline)
{
    GHashTable *tallies = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) by_pid = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) swaps = swaps_find(timeline);
    for (guint i = 0; i < swaps->len; i++) {
        const struct swap *swap = swaps->pdata[i];
        if (swap->transition)
            take_transition(tally_of(tallies, server_of(swap, by_pid)), swap->transition);
        for (guint j = 0; j < swap->operations->len; j++) {
            const struct operation *operation = swap->operations->pdata[j];
            take_operation(tally_of(tallies, operation->target->server), swap, operation);
        }
    }
    return tallies;
}

/* The run of a level that took its median time. */
static const struct run *typical_run(const GPtrArray *timed, const struct level *level)
{
    struct run *const *run = (struct run **)timed->pdata + level->first;
    while ((*run)->duration_ns != level->median_ns)
        run++;
    return *run;
}

static void find_shifts(struct trend *trend, const GPtrArray *timed, const GArray *times)
{
    g_autoptr(GArray) levels = levels_find(times);
    for (guint i = 1; i < levels->len; i++) {
        const struct level *after = &g_array_index(levels, struct level, i), *before = after - 1;
        struct shift shift = {
            timed->pdata[after->first], before->median_ns, after->median_ns,
            describe_run_difference(typical_run(timed, before), typical_run(timed, after))};
        g_array_append_val(trend->shifts, shift);
    }
}

/* An outlier takes several times as long as three runs in four, and as the highest level. */
static int64_t longest_but_outliers(const GArray *sorted, const GArray *shifts)
{
    if (sorted->len < FEWEST_WITH_OUTLIER)
        return percentile(sorted, 100);
    const int64_t *times = (int64_t *)sorted->data;
    guint last = sorted->len - 1;
    int64_t usual_ns = times[last * 3 / 4];
    for (guint i = 0; i < shifts->len; i++) {
        const struct shift *shift = &g_array_index(shifts, struct shift, i);
        usual_ns = MAX(usual_ns, MAX(shift->before_ns, shift->after_ns));
    }
    while (times[last] / OUTLIER_RATIO > usual_ns)
        last--;
    return times[last];
}

static void measure(struct trend *trend)
{
    g_autoptr(GPtrArray) timed = g_ptr_array_new();
    g_autoptr(GArray) times = g_array_new(false, false, sizeof(int64_t));
    for (guint i = 0; i < trend->runs->len; i++) {
        struct run *run = &g_array_index(trend->runs, struct run, i);
        trend->failed += run->status == OPERATION_FAILED;
        trend->unfinished += run->status == OPERATION_UNFINISHED;
        if (!run->timed)
            continue;
        g_ptr_array_add(timed, run);
        g_array_append_val(times, run->duration_ns);
        trend->last_ns = run->duration_ns;
    }
    find_shifts(trend, timed, times);
    trend->timed = times->len;
    trend->median_ns = median(times);
    trend->p95_ns = percentile(times, 95);
    trend->worst_ns = percentile(times, 100);
    trend->scale_ns = longest_but_outliers(times, trend->shifts);
}

static bool is_minor(const struct trend *trend, enum action action)
{
    if (trend->failed || trend->unfinished)
        return false;
    if (!action_copies(action))
        return !trend->shifts->len;
    for (guint i = 0; i < trend->runs->len; i++)
        if (!g_array_index(trend->runs, struct run, i).operation->transition)
            return false;
    return true;
}

static int earliest_first(const void *a, const void *b)
{
    return ORDER(((const struct run *)a)->start_ns, ((const struct run *)b)->start_ns);
}

static struct trend *trend_new(unsigned kind, GArray *runs)
{
    struct trend *trend = g_new0(struct trend, 1);
    trend->is_transition = kind < COMMANDS;
    trend->name = kind < COMMANDS ? transition_command_name(kind) : action_name(kind - COMMANDS);
    trend->runs = runs;
    trend->shifts = g_array_new(false, false, sizeof(struct shift));
    g_array_sort(runs, earliest_first);
    measure(trend);
    trend->is_minor = !trend->is_transition && is_minor(trend, kind - COMMANDS);
    return trend;
}

static void trend_free(void *item)
{
    struct trend *trend = item;
    for (guint i = 0; i < trend->shifts->len; i++)
        g_free(g_array_index(trend->shifts, struct shift, i).cause);
    g_array_unref(trend->shifts);
    g_array_unref(trend->runs);
    g_free(trend);
}

static void server_history_free(void *item)
{
    struct server_history *history = item;
    g_ptr_array_unref(history->trends);
    g_free(history);
}

static void add_history(GPtrArray *histories, GHashTable *tallies,
                        const struct named_server *server)
{
    struct tally *tally = g_hash_table_lookup(tallies, server);
    if (!tally)
        return;
    struct server_history *history = g_new(struct server_history, 1);
    *history =
        (struct server_history){server, server ? server->name : "servers that were not traced",
                                g_ptr_array_new_with_free_func(trend_free)};
    for (unsigned kind = 0; kind < G_N_ELEMENTS(tally->runs); kind++)
        if (tally->runs[kind])
            g_ptr_array_add(history->trends, trend_new(kind, tally->runs[kind]));
    g_ptr_array_add(histories, history);
}

struct urgency {
    bool is_worse;
    int64_t slowest_ns;
};

static struct urgency urgency_of(const struct server_history *history)
{
    struct urgency urgency = {0};
    for (guint i = 0; i < history->trends->len; i++) {
        const struct trend *trend = history->trends->pdata[i];
        urgency.is_worse |= trend->failed || trend->unfinished || trend_ratio(trend) > 1;
        urgency.slowest_ns = MAX(urgency.slowest_ns, trend->median_ns);
    }
    return urgency;
}

static int most_urgent_first(const void *a, const void *b)
{
    struct urgency one = urgency_of(*(struct server_history *const *)a);
    struct urgency other = urgency_of(*(struct server_history *const *)b);
    return ORDER(other.is_worse, one.is_worse) ?: ORDER(other.slowest_ns, one.slowest_ns);
}

GPtrArray *server_histories_find(const struct timeline *timeline)
{
    g_autoptr(GHashTable) tallies = tally_runs(timeline);
    GPtrArray *histories = g_ptr_array_new_with_free_func(server_history_free);
    for (guint i = 0; i < timeline->servers->len; i++)
        add_history(histories, tallies, timeline->servers->pdata[i]);
    add_history(histories, tallies, NULL);
    g_ptr_array_sort(histories, most_urgent_first);
    return histories;
}

double trend_ratio(const struct trend *trend)
{
    const GArray *shifts = trend->shifts;
    if (!shifts->len)
        return 1;
    double ratio = (double)MAX(g_array_index(shifts, struct shift, shifts->len - 1).after_ns, 1) /
                   MAX(g_array_index(shifts, struct shift, 0).before_ns, 1);
    return ratio >= LEVEL_RATIO || ratio <= 1 / LEVEL_RATIO ? ratio : 1;
}

bool shift_is_slower(const struct shift *shift)
{
    return shift->after_ns > shift->before_ns;
}

const struct run *trend_last_run(const struct trend *trend, enum operation_status status)
{
    for (guint i = trend->runs->len; i-- > 0;)
        if (g_array_index(trend->runs, struct run, i).status == status)
            return &g_array_index(trend->runs, struct run, i);
    return NULL;
}

const char *trend_direction(const struct trend *trend)
{
    double ratio = trend_ratio(trend);
    return ratio > 1 ? "slower" : ratio < 1 ? "faster" : "steady";
}
