#include "probe/plan.h"

#include <inttypes.h>

#include "common/units.h"

#define SMALLEST_SIZE KIB
#define SMALLEST_ALLOCATION 8
#define MOST_SHAPES 100000

struct range {
    const char *option;
    uint64_t least;
    uint64_t most; /* 0 for a size */
};

static const struct range size_range = {"--size", SMALLEST_SIZE, 0};
static const struct range allocations_range = {"--allocations", 1, 1000000};
static const struct range increments_range = {"--increments", 0, 100000000};
static const struct range zeros_range = {"--zeros", 0, 100};
static const struct range ranks_range = {"--ranks", 1, MAX_RANKS};
static const struct range repeat_range = {"--repeat", 1, 1000000};

static bool parse_value(const struct range *range, const char *text, uint64_t *value,
                        GError **error)
{
    g_autofree char *word = g_strstrip(g_strdup(text));
    if (range == &zeros_range && g_str_has_suffix(word, "%"))
        word[strlen(word) - 1] = '\0';

    if (range->most)
        return g_ascii_string_to_unsigned(word, 10, range->least, range->most, value, NULL) ||
               fail_usage(error,
                          "%s cannot be '%s'; give a whole number from %" PRIu64 " to %" PRIu64,
                          range->option, text, range->least, range->most);
    if (!parse_size(word, value))
        return fail_usage(error, "%s cannot be '%s'; give a size such as 512M, 1.5G or 4GiB",
                          range->option, text);
    return *value >= range->least ||
           fail_usage(error, "%s cannot be '%s', which is under %s; give a unit, as in 4G or 1.5G",
                      range->option, text, format_size(range->least).text);
}

static bool parse_single(const struct range *range, const char *text, uint32_t *value,
                         GError **error)
{
    uint64_t parsed = range->least;
    if (text && !parse_value(range, text, &parsed, error))
        return false;
    *value = parsed;
    return true;
}

/* Returns an array of uint64_t. */
static GArray *parse_list(const struct range *range, char **lists, const char *fallback,
                          GError **error)
{
    g_autofree char *list = lists ? g_strjoinv(",", lists) : g_strdup(fallback);
    g_auto(GStrv) words = g_strsplit(*list ? list : " ", ",", -1);
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (char **word = words; *word; word++) {
        uint64_t value;
        if (!*g_strstrip(*word)) {
            (void)fail_usage(error, "%s '%s' lacks a value; put one comma between each two",
                             range->option, list);
            return NULL;
        }
        if (!parse_value(range, *word, &value, error))
            return NULL;
        g_array_append_val(values, value);
    }
    return g_steal_pointer(&values);
}

static bool combine(const GArray *sizes, const GArray *allocations, const GArray *increments,
                    uint32_t zeros, GArray *shapes, GError **error)
{
    uint64_t per_size = (uint64_t)allocations->len * increments->len;
    if (per_size * sizes->len > MOST_SHAPES)
        return fail_usage(error, "the lists make more than %d runs; shorten them", MOST_SHAPES);
    for (uint64_t i = 0; i < per_size * sizes->len; i++) {
        struct shape shape = {
            .size = g_array_index(sizes, uint64_t, i / per_size),
            .allocations = g_array_index(allocations, uint64_t, i % per_size / increments->len),
            .increments = g_array_index(increments, uint64_t, i % increments->len),
            .zeros = zeros,
        };
        if (shape.size / shape.allocations < SMALLEST_ALLOCATION)
            return fail_usage(error, "%s is too little for %u allocations; ask for fewer",
                              format_size(shape.size).text, shape.allocations);
        g_array_append_val(shapes, shape);
    }
    return true;
}

bool plan_parse(const struct plan_options *options, bool on_stand_in, struct plan *plan,
                GError **error)
{
    g_autoptr(GArray) sizes = NULL;
    g_autoptr(GArray) allocations = NULL;
    g_autoptr(GArray) increments = NULL;
    uint32_t zeros;
    plan->shapes = g_array_new(FALSE, FALSE, sizeof(struct shape));
    return (sizes = parse_list(&size_range, options->sizes, on_stand_in ? "256M" : "1G", error)) &&
           (allocations = parse_list(&allocations_range, options->allocations, "1", error)) &&
           (increments = parse_list(&increments_range, options->increments, "10", error)) &&
           parse_single(&zeros_range, options->zeros, &zeros, error) &&
           parse_single(&ranks_range, options->ranks, &plan->ranks, error) &&
           parse_single(&repeat_range, options->repeat, &plan->repeat, error) &&
           combine(sizes, allocations, increments, zeros, plan->shapes, error);
}

void plan_clear(struct plan *plan)
{
    g_clear_pointer(&plan->shapes, g_array_unref);
}

static void pass_on(GStrvBuilder *words, const char *option, const char *value)
{
    if (value)
        g_strv_builder_add_many(words, option, value, NULL);
}

static void pass_on_list(GStrvBuilder *words, const char *option, char **values)
{
    for (; values && *values; values++)
        pass_on(words, option, *values);
}

void plan_options_pass_on(const struct plan_options *options, GStrvBuilder *words)
{
    pass_on_list(words, size_range.option, options->sizes);
    pass_on_list(words, allocations_range.option, options->allocations);
    pass_on_list(words, increments_range.option, options->increments);
    pass_on(words, zeros_range.option, options->zeros);
    pass_on(words, ranks_range.option, options->ranks);
    pass_on(words, repeat_range.option, options->repeat);
    pass_on(words, "--target", options->target);
    if (options->replay)
        g_strv_builder_add(words, "--replay");
}
