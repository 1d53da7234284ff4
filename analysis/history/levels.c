/*
 * Change points by binary segmentation, then pruning. The times are first cut too often, each time
 * where that most lowers the squared error of their logarithms. The weakest cut is then undone
 * until all that are left are significant. That is judged on medians and quartiles, so a few slow
 * runs never count as a change.
 */
#include "analysis/history/levels.h"

#include <math.h>

#include "analysis/figures/figures.h"

#define MOST_CUTS 48
#define FEWEST_RUNS 3

/* Two medians must differ by this many standard errors: many, as a cut is the best of many. */
#define STANDARD_ERRORS 5

/* Gives a median's standard error from the median step between neighbours, for normal noise. */
#define ERROR_PER_STEP 1.31

struct stretch {
    struct level level;
    int64_t low_ns, high_ns; /* the quartiles */
};

struct row {
    const int64_t *times;
    unsigned count;
    double *sums; /* of the first i smoothed logarithms */
    double noise; /* the standard error of one logarithm */
};

static double log_of(int64_t ns)
{
    return log(MAX(ns, 1));
}

/* The median of it and its neighbours, so that one outlier draws no cut. */
static int64_t smoothed(const struct row *row, unsigned index)
{
    const int64_t *three = row->times + CLAMP(index, 1, row->count - 2) - 1;
    return CLAMP(three[0], MIN(three[1], three[2]), MAX(three[1], three[2]));
}

static int compare_doubles(const void *a, const void *b)
{
    return ORDER(*(const double *)a, *(const double *)b);
}

static double find_noise(const struct row *row)
{
    g_autofree double *steps = g_new(double, row->count - 1);
    for (unsigned i = 1; i < row->count; i++)
        steps[i - 1] = fabs(log_of(row->times[i]) - log_of(row->times[i - 1]));
    qsort(steps, row->count - 1, sizeof *steps, compare_doubles);
    return ERROR_PER_STEP * steps[(row->count - 2) / 2];
}

static double gain_of_cut(const struct row *row, unsigned first, unsigned cut, unsigned end)
{
    double left = cut - first, right = end - cut;
    double step =
        (row->sums[end] - row->sums[cut]) / right - (row->sums[cut] - row->sums[first]) / left;
    return step * step * left * right / (left + right);
}

/* `bounds` has the start of each stretch, and then the end of the last. */
static bool add_best_cut(const struct row *row, GArray *bounds)
{
    double best_gain = 1e-6; /* less is rounding */
    unsigned best_cut = 0, place = 0;
    for (guint i = 1; i < bounds->len; i++) {
        unsigned first = g_array_index(bounds, unsigned, i - 1);
        unsigned end = g_array_index(bounds, unsigned, i);
        for (unsigned cut = first + 1; cut < end; cut++) {
            double gain = gain_of_cut(row, first, cut, end);
            if (gain > best_gain)
                best_gain = gain, best_cut = cut, place = i;
        }
    }
    if (best_cut)
        g_array_insert_val(bounds, place, best_cut);
    return best_cut;
}

static struct stretch stretch_of(const int64_t *times, unsigned first, unsigned end)
{
    g_autoptr(GArray) sorted = g_array_new(false, false, sizeof(int64_t));
    g_array_append_vals(sorted, times + first, end - first);
    struct level level = {first, end - first, median(sorted)};
    unsigned quarter = (level.count - 1) / 4;
    return (struct stretch){level, g_array_index(sorted, int64_t, quarter),
                            g_array_index(sorted, int64_t, level.count - 1 - quarter)};
}

/* More runs hold longer bursts by chance. The last level is exempt, to show a change early. */
static bool is_long_enough(const struct row *row, struct level level)
{
    bool is_last = level.first + level.count == row->count;
    return level.count >= (is_last ? FEWEST_RUNS : MAX(FEWEST_RUNS, log2(row->count) - 2));
}

/* 1 or more for a cut that stays. Of those that do not, the smallest step goes first. */
static double significance(const struct row *row, const struct stretch *before,
                           const struct stretch *after)
{
    int64_t from_ns = before->level.median_ns, to_ns = after->level.median_ns;
    double error = row->noise * sqrt(1.0 / before->level.count + 1.0 / after->level.count);
    double step =
        fabs(log_of(to_ns) - log_of(from_ns)) / MAX(log(LEVEL_RATIO), STANDARD_ERRORS * error);
    bool is_clear = ABS(to_ns - from_ns) >= NOISE_FLOOR_NS &&
                    (before->high_ns < after->low_ns || after->high_ns < before->low_ns) &&
                    is_long_enough(row, before->level) && is_long_enough(row, after->level);
    return is_clear ? step : step / (1 + step);
}

static bool undo_weakest_cut(const struct row *row, GArray *all)
{
    struct stretch *stretches = (struct stretch *)all->data;
    double least = 1;
    guint weakest = 0;
    for (guint i = 1; i < all->len; i++) {
        double value = significance(row, &stretches[i - 1], &stretches[i]);
        if (value < least)
            least = value, weakest = i;
    }
    if (!weakest)
        return false;
    struct level after = stretches[weakest].level;
    stretches[weakest - 1] =
        stretch_of(row->times, stretches[weakest - 1].level.first, after.first + after.count);
    g_array_remove_index(all, weakest);
    return true;
}

static void find_stretches(const GArray *times, GArray *stretches)
{
    g_autofree double *sums = g_new0(double, times->len + 1);
    struct row row = {(const int64_t *)times->data, times->len, sums, 0};
    row.noise = find_noise(&row);
    for (unsigned i = 0; i < row.count; i++)
        sums[i + 1] = sums[i] + log_of(smoothed(&row, i));

    g_autoptr(GArray) bounds = g_array_new(false, false, sizeof(unsigned));
    g_array_append_vals(bounds, ((unsigned[]){0, row.count}), 2);
    while (bounds->len - 2 < MOST_CUTS && add_best_cut(&row, bounds))
        continue;
    for (guint i = 1; i < bounds->len; i++) {
        struct stretch stretch = stretch_of(row.times, g_array_index(bounds, unsigned, i - 1),
                                            g_array_index(bounds, unsigned, i));
        g_array_append_val(stretches, stretch);
    }
    while (undo_weakest_cut(&row, stretches))
        continue;
}

GArray *levels_find(const GArray *times)
{
    g_autoptr(GArray) stretches = g_array_new(false, false, sizeof(struct stretch));
    if (times->len >= 2 * FEWEST_RUNS) {
        find_stretches(times, stretches);
    } else if (times->len) {
        struct stretch only = stretch_of((const int64_t *)times->data, 0, times->len);
        g_array_append_val(stretches, only);
    }

    GArray *levels = g_array_sized_new(false, false, sizeof(struct level), stretches->len);
    for (guint i = 0; i < stretches->len; i++)
        g_array_append_val(levels, g_array_index(stretches, struct stretch, i).level);
    return levels;
}
