#include "analysis/compare/compare.h"
#include "analysis/compare/counterparts.h"

/* Each transition's time in the named stage, or its whole time if `name` is NULL. */
static GArray *times_of(const struct transition_series *series, const char *name)
{
    GArray *times = g_array_new(false, false, sizeof(int64_t));
    for (guint i = 0; i < series->transitions->len; i++) {
        const struct transition *run = series->transitions->pdata[i];
        int64_t ns = name ? stage_sum(run, name).duration_ns : run->duration_ns;
        g_array_append_val(times, ns);
    }
    return times;
}

static bool has_stage(const GArray *changes, const char *name)
{
    for (guint i = 0; i < changes->len; i++)
        if (g_str_equal(g_array_index(changes, struct change, i).name, name))
            return true;
    return false;
}

static void add_stages(struct transition_pair *pair, const struct transition *transition)
{
    for (guint i = 0; i < transition->stages->len; i++) {
        const char *name = g_array_index(transition->stages, struct stage, i).name;
        if (has_stage(pair->stages, name))
            continue;
        struct change change =
            change_between(name, times_of(pair->before, name), times_of(pair->after, name));
        g_array_append_val(pair->stages, change);
    }
}

static struct transition_pair pair_of(const struct transition_series *before,
                                      const struct transition_series *after)
{
    struct transition_pair pair = {
        .before = before,
        .after = after,
        .total = change_between("total", times_of(before, NULL), times_of(after, NULL)),
        .stages = g_array_new(false, false, sizeof(struct change)),
    };
    add_stages(&pair, before->typical);
    add_stages(&pair, after->typical);
    add_stages(&pair, before->transitions->pdata[before->transitions->len - 1]);
    add_stages(&pair, after->transitions->pdata[after->transitions->len - 1]);
    return pair;
}

static void pair_clear(void *pair)
{
    g_array_unref(((struct transition_pair *)pair)->stages);
}

typedef bool matcher(const struct transition *before, const struct transition *after);

/* The store changes the bytes of a snapshot, and is just what people want to compare. */
static bool same_command(const struct transition *before, const struct transition *after)
{
    return before->command == after->command && before->status == after->status;
}

static const struct transition_series *take_counterpart(GPtrArray *only_after,
                                                        const struct counterparts *servers,
                                                        const struct transition *before,
                                                        matcher *match)
{
    for (guint i = 0; before->status == OPERATION_OK && i < only_after->len; i++) {
        const struct transition *after =
            ((struct transition_series *)only_after->pdata[i])->typical;
        if (counterparts_match(servers, &before->target, &after->target) && match(before, after))
            return g_ptr_array_remove_index(only_after, i);
    }
    return NULL;
}

static void take_pairs(GArray *pairs, struct comparison *comparison,
                       const struct counterparts *servers, matcher *match)
{
    GPtrArray *only_before = comparison->transitions_only_before;
    for (guint i = 0; i < only_before->len;) {
        const struct transition_series *before = only_before->pdata[i];
        const struct transition_series *after =
            take_counterpart(comparison->transitions_only_after, servers, before->typical, match);
        if (!after) {
            i++;
            continue;
        }
        struct transition_pair pair = pair_of(before, after);
        g_array_append_val(pairs, pair);
        g_ptr_array_remove_index(only_before, i);
    }
}

static int earliest_first(const void *a, const void *b)
{
    const struct transition_pair *one = a, *other = b;
    return ORDER(one->before->typical->start_ns, other->before->typical->start_ns);
}

GArray *transitions_pair_up(struct comparison *comparison)
{
    GArray *pairs = g_array_new(false, false, sizeof(struct transition_pair));
    g_array_set_clear_func(pairs, pair_clear);
    g_autoptr(Counterparts) servers =
        counterparts_new(comparison->before->timeline, comparison->after->timeline);
    do {
        take_pairs(pairs, comparison, servers, transition_repeats);
        take_pairs(pairs, comparison, servers, same_command);
    } while (counterparts_loosen(servers));
    g_array_sort(pairs, earliest_first);
    return pairs;
}
