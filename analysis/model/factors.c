/* Times are compared as logarithms, because a host's noise grows with the time. */
#include "analysis/model/factors.h"

#include <math.h>

#include "analysis/figures/figures.h"
#include "analysis/model/fit.h"

#define LEAST_EFFECT 0.1
#define LEAST_STANDARD_ERRORS 3
#define EFFECT_BEYOND_ANY_NOISE 0.5

struct mean {
    double value;
    unsigned count;
};

/* The runs that repeat one another. */
struct setting {
    uint64_t inputs[INPUT_COUNT];
    uint32_t ranks;
    struct mean log_ns;
    double squares; /* of their distances from that mean */
};

/* Whether they differ in `free_input` at most; INPUT_COUNT frees none. */
static bool are_alike(const struct setting *one, const struct setting *other, enum input free_input)
{
    bool alike = one->ranks == other->ranks;
    for (enum input input = 0; input < INPUT_COUNT; input++)
        alike &= input == free_input || one->inputs[input] == other->inputs[input];
    return alike;
}

static void add_to_mean(struct mean *mean, double value, unsigned count)
{
    mean->count += count;
    mean->value += (value - mean->value) * count / mean->count;
}

static struct setting *setting_for(GArray *settings, const struct event_probe_run *probe)
{
    struct setting wanted = {.inputs = {probe->size, probe->allocations, probe->increments},
                             .ranks = probe->ranks};
    guint i = 0;
    while (i < settings->len &&
           !are_alike(&g_array_index(settings, struct setting, i), &wanted, INPUT_COUNT))
        i++;
    if (i == settings->len)
        g_array_append_val(settings, wanted);
    return &g_array_index(settings, struct setting, i);
}

static GArray *settings_of(const GPtrArray *operations)
{
    GArray *settings = g_array_new(false, false, sizeof(struct setting));
    for (guint i = 0; i < operations->len; i++) {
        const struct operation *operation = operations->pdata[i];
        if (!operation->probe_run || operation->duration_ns <= 0)
            continue;
        struct setting *setting = setting_for(settings, operation->probe_run);
        double log_ns = log(operation->duration_ns), step = log_ns - setting->log_ns.value;
        add_to_mean(&setting->log_ns, log_ns, 1);
        setting->squares += step * (log_ns - setting->log_ns.value);
    }
    return settings;
}

static struct mean mean_of_alike(const GArray *settings, const struct setting *like,
                                 enum input free_input)
{
    struct mean mean = {0};
    for (guint i = 0; i < settings->len; i++) {
        const struct setting *setting = &g_array_index(settings, struct setting, i);
        if (are_alike(setting, like, free_input))
            add_to_mean(&mean, setting->log_ns.value, setting->log_ns.count);
    }
    return mean;
}

/* The standard deviation among repeats, pooled over all settings, and its degrees of freedom. */
static struct mean noise_of(const GArray *settings)
{
    double squares = 0;
    unsigned freedom = 0;
    for (guint i = 0; i < settings->len; i++) {
        const struct setting *setting = &g_array_index(settings, struct setting, i);
        squares += setting->squares;
        freedom += setting->log_ns.count - 1;
    }
    return (struct mean){freedom ? sqrt(squares / freedom) : -1, freedom};
}

/* How far the runs with that value lie from those that differ in this input alone. */
static struct mean offset_of(const GArray *settings, enum input input, uint64_t value)
{
    struct mean offset = {0};
    for (guint i = 0; i < settings->len; i++) {
        const struct setting *setting = &g_array_index(settings, struct setting, i);
        if (setting->inputs[input] != value)
            continue;
        struct mean own = setting->log_ns, others = mean_of_alike(settings, setting, input);
        if (others.count > own.count)
            add_to_mean(&offset, own.value - others.value, own.count);
    }
    return offset;
}

static enum verdict verdict_of(struct mean fastest, struct mean slowest, struct mean noise)
{
    double gap = slowest.value - fastest.value;
    if (!noise.count)
        return expm1(gap) > EFFECT_BEYOND_ANY_NOISE ? VERDICT_MATTERS : VERDICT_UNCLEAR;
    double standard_error = noise.value * sqrt(1.0 / fastest.count + 1.0 / slowest.count);
    double margin = errors_by_chance(noise.count) * standard_error;
    if (gap > MAX(margin, LEAST_STANDARD_ERRORS * standard_error) && expm1(gap) >= LEAST_EFFECT)
        return VERDICT_MATTERS;
    return expm1(gap + margin) < LEAST_EFFECT ? VERDICT_NO_EFFECT : VERDICT_UNCLEAR;
}

struct factor factor_judge(const GPtrArray *operations, enum input input)
{
    g_autoptr(GArray) settings = settings_of(operations);
    g_autoptr(GHashTable) values = g_hash_table_new(g_int64_hash, g_int64_equal);
    struct mean noise = noise_of(settings);
    struct factor factor = {.noise = noise.value};
    struct mean fastest = {0};
    struct mean slowest = {0};
    for (guint i = 0; i < settings->len; i++) {
        uint64_t *value = &g_array_index(settings, struct setting, i).inputs[input];
        if (!g_hash_table_add(values, value))
            continue;
        struct mean offset = offset_of(settings, input, *value);
        if (offset.count && (!fastest.count || offset.value < fastest.value))
            fastest = offset;
        if (offset.count && (!slowest.count || offset.value > slowest.value))
            slowest = offset;
        factor.lowest = i == 0 ? *value : MIN(factor.lowest, *value);
        factor.highest = MAX(factor.highest, *value);
    }
    if (factor.lowest == factor.highest)
        return factor;
    factor.effect = fastest.count ? expm1(slowest.value - fastest.value) : -1;
    factor.verdict = fastest.count ? verdict_of(fastest, slowest, noise) : VERDICT_UNCLEAR;
    /* Every byte is copied, so sizes that take the same time were only too close together. */
    if (input == INPUT_SIZE && factor.verdict == VERDICT_NO_EFFECT)
        factor.verdict = VERDICT_UNCLEAR;
    return factor;
}

const char *input_name(enum input input)
{
    return (const char *[]){"size", "allocations", "increments"}[input];
}

const char *verdict_name(enum verdict verdict)
{
    return (const char *[]){"not_varied", "matters", "no_effect", "unclear"}[verdict];
}
