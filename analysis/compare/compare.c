#include "analysis/compare/compare.h"

#include <math.h>

#include "analysis/compare/counterparts.h"
#include "analysis/describe/describe.h"
#include "common/error.h"

/* A phase or a stage exceeds a limit only if its growth is also this much of the whole. */
#define PART_FLOOR_SHARE 0.05

/* Each server of one trace is matched against each server of the other. */
#define MOST_LABELLED_SERVERS 500

double change_percent(const struct change *change)
{
    if (change->before_ns <= 0)
        return change->after_ns > 0 ? INFINITY : 0;
    return 100.0 * (change->after_ns - change->before_ns) / change->before_ns;
}

struct change change_between(const char *name, GArray *before, GArray *after)
{
    struct change change = {.name = name, .before_ns = median(before), .after_ns = median(after)};
    change.before_worst_ns = percentile(before, 100);
    change.after_worst_ns = percentile(after, 100);
    g_array_unref(before);
    g_array_unref(after);
    return change;
}

/* Counts the series with the action and the status of `like`, and with `labels` if that is set. */
static unsigned count_series(const struct report *report, const struct operation *like,
                             const char *labels)
{
    unsigned count = 0;
    for (guint i = 0; i < report->series->len; i++) {
        const struct operation *typical = ((struct series *)report->series->pdata[i])->typical;
        count += typical->action == like->action && typical->status == like->status &&
                 (!labels || g_str_equal(typical->target->labels, labels));
    }
    return count;
}

/* Ever looser ways to be counterparts. Each is tried on what the ones before have left. */
enum match {
    MATCH_SIZE_AND_MODE,
    MATCH_SIZE,
    MATCH_ONLY_ONE,
    MATCH_COUNT,
};

static bool matches(const struct comparison *comparison, const struct counterparts *servers,
                    const struct operation *before, const struct operation *after, enum match match)
{
    if (before->action != after->action || before->status != OPERATION_OK ||
        after->status != OPERATION_OK || before->start_missing || after->start_missing ||
        !counterparts_match(servers, before->target, after->target))
        return false;
    if (match == MATCH_ONLY_ONE)
        return count_series(comparison->before, before, before->target->labels) == 1 &&
               count_series(comparison->after, after, after->target->labels) == 1;
    return same_size(before, after) &&
           (match == MATCH_SIZE || (operation_mode(before) == operation_mode(after) &&
                                    same_store(before, after) && before->toggle == after->toggle));
}

/* PHASE_KINDS stands for the whole. */
static GArray *times_of(const struct series *series, enum phase_kind kind)
{
    GArray *times = g_array_new(false, false, sizeof(int64_t));
    for (guint i = 0; i < series->operations->len; i++) {
        const struct operation *run = series->operations->pdata[i];
        int64_t ns = kind == PHASE_KINDS ? run->duration_ns : phase_sum(run, kind).duration_ns;
        g_array_append_val(times, ns);
    }
    return times;
}

static struct pair pair_of(const struct series *before, const struct series *after)
{
    struct pair pair = {
        .before = before,
        .after = after,
        .total =
            change_between("total", times_of(before, PHASE_KINDS), times_of(after, PHASE_KINDS)),
    };
    if (!operation_bytes_known(before->typical) || !operation_bytes_known(after->typical))
        return pair;
    for (enum phase_kind kind = 0; kind < PHASE_KINDS; kind++) {
        struct change change =
            change_between(phase_kind_name(kind), times_of(before, kind), times_of(after, kind));
        if (change.before_worst_ns || change.after_worst_ns)
            pair.phases[pair.phase_count++] = change;
    }
    return pair;
}

static bool take_counterpart(struct comparison *comparison, const struct counterparts *servers,
                             const struct series *before, enum match match)
{
    for (guint i = 0; i < comparison->only_after->len; i++) {
        const struct series *after = comparison->only_after->pdata[i];
        if (!matches(comparison, servers, before->typical, after->typical, match))
            continue;
        struct pair pair = pair_of(before, after);
        g_array_append_val(comparison->pairs, pair);
        g_ptr_array_remove_index(comparison->only_after, i);
        return true;
    }
    return false;
}

static int earliest_first(const void *a, const void *b)
{
    return ORDER(((const struct pair *)a)->before->start_ns,
                 ((const struct pair *)b)->before->start_ns);
}

static void take_pairs(struct comparison *comparison, const struct counterparts *servers)
{
    GPtrArray *unpaired = comparison->only_before;
    for (enum match match = 0; match < MATCH_COUNT; match++) {
        for (guint i = 0; i < unpaired->len;) {
            if (take_counterpart(comparison, servers, unpaired->pdata[i], match))
                g_ptr_array_remove_index(unpaired, i);
            else
                i++;
        }
    }
}

static void pair_up(struct comparison *comparison)
{
    g_autoptr(Counterparts) servers =
        counterparts_new(comparison->before->timeline, comparison->after->timeline);
    do
        take_pairs(comparison, servers);
    while (counterparts_loosen(servers));
    g_array_sort(comparison->pairs, earliest_first);
}

/* Takes `what`. */
static void set_excess(struct comparison *comparison, const struct process *target, char *what)
{
    const char *labels = target->labels;
    comparison->excess = *labels ? g_strdup_printf("%s: %s", labels, what) : g_strdup(what);
    g_free(what);
}

static void judge_change(struct comparison *comparison, const struct process *target,
                         const char *whose, struct change *change, int64_t floor_ns)
{
    change->exceeded = change->after_ns - change->before_ns >= floor_ns &&
                       change_percent(change) > comparison->limit_percent;
    if (change->exceeded && !comparison->excess)
        set_excess(comparison, target,
                   g_strdup_printf("the %s's %s went from %s to %s, more than %s%% up", whose,
                                   change->name, format_duration(change->before_ns).text,
                                   format_duration(change->after_ns).text,
                                   format_number(comparison->limit_percent).text));
}

static void judge_pair(struct comparison *comparison, const struct process *target,
                       const char *whose, struct change *total, struct change *parts,
                       unsigned count)
{
    judge_change(comparison, target, whose, total, NOISE_FLOOR_NS);
    int64_t floor_ns = MAX(NOISE_FLOOR_NS, whole(PART_FLOOR_SHARE * total->before_ns));
    for (unsigned i = 0; i < count; i++)
        judge_change(comparison, target, whose, &parts[i], floor_ns);
}

static void *outcome_of(const struct transition *transition)
{
    return GUINT_TO_POINTER(transition->command * (OPERATION_UNFINISHED + 1) + transition->status);
}

static void judge_transitions(struct comparison *comparison)
{
    const GPtrArray *before = comparison->before->timeline->transitions;
    g_autoptr(GHashTable) outcomes = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < before->len; i++)
        g_hash_table_add(outcomes, outcome_of(before->pdata[i]));

    for (guint i = 0; i < comparison->transitions_only_after->len && !comparison->excess; i++) {
        const struct transition_series *series = comparison->transitions_only_after->pdata[i];
        const struct transition *after = series->typical;
        if (after->status != OPERATION_OK && !g_hash_table_contains(outcomes, outcome_of(after)))
            set_excess(comparison, &after->target,
                       g_strdup_printf("only the second trace has a whole %s whose status is %s",
                                       transition_command_name(after->command),
                                       status_name(after->status)));
    }
    for (guint i = 0; i < comparison->transition_pairs->len; i++) {
        struct transition_pair *pair =
            &g_array_index(comparison->transition_pairs, struct transition_pair, i);
        struct short_text whose =
            format_text("whole %s", transition_command_name(pair->before->typical->command));
        judge_pair(comparison, &pair->after->typical->target, whose.text, &pair->total,
                   (struct change *)pair->stages->data, pair->stages->len);
    }
}

static void judge_operations(struct comparison *comparison)
{
    /* An operation that stopped working is no faster for having no time to compare. */
    for (guint i = 0; i < comparison->only_after->len && !comparison->excess; i++) {
        const struct operation *after =
            ((struct series *)comparison->only_after->pdata[i])->typical;
        if (after->status != OPERATION_OK && !count_series(comparison->before, after, NULL))
            set_excess(comparison, after->target,
                       g_strdup_printf("only the second trace has a %s whose status is %s",
                                       action_name(after->action), status_name(after->status)));
    }
    for (guint i = 0; i < comparison->pairs->len; i++) {
        struct pair *pair = &g_array_index(comparison->pairs, struct pair, i);
        judge_pair(comparison, pair->after->typical->target,
                   action_name(pair->before->typical->action), &pair->total, pair->phases,
                   pair->phase_count);
    }
}

static void judge_reading(struct comparison *comparison, const struct report *report,
                          const char *which)
{
    if (report->timeline->unread && !comparison->excess)
        comparison->excess = g_strdup_printf("part of the %s trace is not compared: %s", which,
                                             report->timeline->unread);
}

static bool any_copies(const GPtrArray *all_series)
{
    for (guint i = 0; i < all_series->len; i++)
        if (action_copies(((struct series *)all_series->pdata[i])->typical->action))
            return true;
    return false;
}

/* Locks alone will do only where neither trace has more. */
static bool has_substance(const struct comparison *comparison)
{
    if (comparison->transition_pairs->len)
        return true;
    for (guint i = 0; i < comparison->pairs->len; i++)
        if (action_copies(g_array_index(comparison->pairs, struct pair, i).before->typical->action))
            return true;
    return comparison->pairs->len && !any_copies(comparison->only_before) &&
           !any_copies(comparison->only_after);
}

static GPtrArray *borrow(GPtrArray *items)
{
    GPtrArray *copy = g_ptr_array_new();
    g_ptr_array_extend(copy, items, NULL, NULL);
    return copy;
}

static bool has_few_servers(const struct report *report, const char *which, GError **error)
{
    const GPtrArray *servers = report->timeline->servers;
    unsigned count = 0;
    for (guint i = 0; i < servers->len; i++)
        count += ((const struct named_server *)servers->pdata[i])->labels.count > 0;
    return count <= MOST_LABELLED_SERVERS ||
           fail(error,
                "the %s trace has %u servers with labels, and the limit is %d; name a folder with "
                "fewer, or see `ckscope report --history`",
                which, count, MOST_LABELLED_SERVERS);
}

struct comparison *comparison_new(const struct report *before, const struct report *after,
                                  double limit_percent, GError **error)
{
    if (!has_few_servers(before, "first", error) || !has_few_servers(after, "second", error))
        return NULL;
    struct comparison *comparison = g_new(struct comparison, 1);
    *comparison = (struct comparison){
        .before = before,
        .after = after,
        .limit_percent = limit_percent,
        .pairs = g_array_new(false, false, sizeof(struct pair)),
        .only_before = borrow(before->series),
        .only_after = borrow(after->series),
        .transitions_only_before = borrow(before->transition_series),
        .transitions_only_after = borrow(after->transition_series),
    };
    pair_up(comparison);
    comparison->transition_pairs = transitions_pair_up(comparison);
    if (!has_substance(comparison)) {
        comparison_free(comparison);
        (void)fail(error, "nothing to compare: the traces have no successful checkpoint or "
                          "restore of the same size and server; record the same workload twice");
        return NULL;
    }
    if (limit_percent >= 0) {
        judge_transitions(comparison);
        judge_operations(comparison);
        judge_reading(comparison, before, "first");
        judge_reading(comparison, after, "second");
    }
    return comparison;
}

void comparison_free(struct comparison *comparison)
{
    g_array_unref(comparison->pairs);
    g_ptr_array_unref(comparison->only_before);
    g_ptr_array_unref(comparison->only_after);
    g_array_unref(comparison->transition_pairs);
    g_ptr_array_unref(comparison->transitions_only_before);
    g_ptr_array_unref(comparison->transitions_only_after);
    g_free(comparison->excess);
    g_free(comparison);
}
