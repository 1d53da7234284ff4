#include <math.h>

#include "analysis/describe/describe.h"
#include "analysis/render/text.h"
#include "analysis/render/text_sections.h"

#define PHASE_NAME_WIDTH 9
#define STAGE_NAME_WIDTH 14

struct layout {
    int name_width;
    bool has_repeats; /* so there is a worst case beside the median */
};

static struct short_text describe_change(const struct change *change, struct layout layout)
{
    double percent = change_percent(change);
    if (isinf(percent))
        return format_text("new");
    double speedup = share_of(change->before_ns, change->after_ns);
    if (speedup >= 2 && speedup < 100)
        return format_text("%+.1f%%, %.1f%s as fast", percent, speedup,
                           layout.has_repeats ? "x" : " times");
    return format_text("%+.1f%%", percent);
}

static struct quantity figure(int64_t ns)
{
    return ns ? format_duration(ns) : (struct quantity){"-"};
}

static void print_change(struct screen *screen, enum style style, struct layout layout,
                         const struct change *change)
{
    screen_print(screen, style, "  %-*s %9s %9s", layout.name_width, change->name,
                 figure(change->before_ns).text, figure(change->after_ns).text);
    if (layout.has_repeats)
        screen_print(screen, style, " %8s %8s", figure(change->before_worst_ns).text,
                     figure(change->after_worst_ns).text);
    screen_print(screen, style, "   %s", describe_change(change, layout).text);
    if (change->exceeded)
        screen_print(screen, STYLE_RED, "  above the limit");
    screen_end_line(screen);
}

static void print_titles(struct screen *screen, struct short_text before, struct short_text after)
{
    if (g_str_equal(before.text, after.text))
        screen_heading(screen, before.text);
    else
        screen_heading(screen, format_text("A: %s; B: %s", before.text, after.text).text);
}

/* `before` and `after` each hold the operations of one trace. */
static void print_identities(struct screen *screen, const GPtrArray *before, const GPtrArray *after)
{
    g_autofree char *a = describe_identities(before);
    g_autofree char *b = describe_identities(after);
    if (!g_str_equal(a, b)) {
        screen_paragraph(screen, STYLE_CYAN, 2, "A: %s", *a ? a : "no labels");
        screen_paragraph(screen, STYLE_CYAN, 2, "B: %s", *b ? b : "no labels");
    } else if (*a) {
        screen_paragraph(screen, STYLE_CYAN, 2, "%s", a);
    }
}

static void print_table(struct screen *screen, struct layout layout, const struct change *parts,
                        unsigned count, const struct change *total)
{
    if (layout.has_repeats)
        screen_print(screen, STYLE_DIM, "  %-*s %9s %9s %8s %8s   %s", layout.name_width, "",
                     "median A", "median B", "worst A", "worst B", "change of the median");
    else
        screen_print(screen, STYLE_DIM, "  %-*s %9s %9s", layout.name_width, "", "A", "B");
    screen_end_line(screen);
    for (unsigned i = 0; count > 1 && i < count; i++)
        print_change(screen, STYLE_PLAIN, layout, &parts[i]);
    print_change(screen, STYLE_BOLD, layout, total);
}

static struct short_text describe_transitions(const struct transition_series *series)
{
    const struct transition *typical = series->typical;
    const struct operation *copy = transition_first_copy(typical);
    bool ok = typical->status == OPERATION_OK;
    return format_text("whole %s%s%s%s, %s", transition_command_name(typical->command),
                       copy ? describe_mode(operation_mode(copy)) : "", ok ? "" : ", ",
                       ok ? "" : status_name(typical->status),
                       format_counted(series->transitions->len, "run").text);
}

static void print_transition_pair(struct screen *screen, const struct transition_pair *pair)
{
    print_titles(screen, describe_transitions(pair->before), describe_transitions(pair->after));
    print_identities(screen, pair->before->typical->operations, pair->after->typical->operations);
    if (transition_reached_answer(pair->before->typical) !=
        transition_reached_answer(pair->after->typical))
        screen_paragraph(screen, STYLE_YELLOW, 2, "Only one of them runs to the first answer.");
    struct layout layout = {STAGE_NAME_WIDTH, pair->before->transitions->len > 1 ||
                                                  pair->after->transitions->len > 1};
    print_table(screen, layout, (struct change *)pair->stages->data, pair->stages->len,
                &pair->total);
}

static struct short_text describe_series(const struct series *series)
{
    const struct operation *typical = series->typical;
    return format_text("%s%s%s%s%s%s, %s",
                       describe_kind(typical->action, operation_mode(typical)).text,
                       typical->toggle ? " by toggle" : "", typical->bytes ? ", " : "",
                       typical->bytes ? format_bytes(typical->bytes).text : "",
                       typical->status == OPERATION_OK ? "" : ", ",
                       typical->status == OPERATION_OK ? "" : status_name(typical->status),
                       format_counted(series->operations->len, "run").text);
}

static void print_pair(struct screen *screen, const struct pair *pair)
{
    print_titles(screen, describe_series(pair->before), describe_series(pair->after));
    print_identities(screen, pair->before->operations, pair->after->operations);
    if (pair->phase_count && !same_size(pair->before->typical, pair->after->typical))
        screen_paragraph(screen, STYLE_YELLOW, 2, "The sizes differ, and so must the times.");
    struct layout layout = {PHASE_NAME_WIDTH,
                            pair->before->operations->len > 1 || pair->after->operations->len > 1};
    print_table(screen, layout, pair->phases, pair->phase_count, &pair->total);
}

static bool told_by_transitions(const struct comparison *comparison, const struct pair *pair)
{
    for (unsigned i = 0; i < pair->phase_count; i++)
        if (pair->phases[i].exceeded)
            return false;
    return comparison->transition_pairs->len && !pair->total.exceeded &&
           pair->before->typical->transition && pair->after->typical->transition;
}

static void print_alone(struct screen *screen, struct short_text title, const char *labels)
{
    screen_print(screen, STYLE_PLAIN, "  %s", title.text);
    text_labels(screen, labels);
    screen_end_line(screen);
}

static void print_unpaired(struct screen *screen, const GPtrArray *transitions,
                           const GPtrArray *operations, const char *title)
{
    if (transitions->len || operations->len)
        screen_heading(screen, title);
    for (guint i = 0; i < transitions->len; i++) {
        const struct transition_series *series = transitions->pdata[i];
        print_alone(screen, describe_transitions(series), series->typical->target.labels);
    }
    for (guint i = 0; i < operations->len; i++) {
        const struct series *series = operations->pdata[i];
        print_alone(screen, describe_series(series), series->typical->target->labels);
    }
}

static void print_side(struct screen *screen, const char *letter, const char *name,
                       const struct report *report)
{
    screen_print(screen, STYLE_PLAIN, "%s is %s: ", letter, name);
    text_origin(screen, report->timeline);
    text_caveats(screen, report->timeline, letter);
}

void text_comparison(FILE *stream, const struct comparison *comparison, const char *name_before,
                     const char *name_after, bool verbose)
{
    struct screen screen = screen_open(stream);
    print_side(&screen, "A", name_before, comparison->before);
    print_side(&screen, "B", name_after, comparison->after);
    for (guint i = 0; i < comparison->transition_pairs->len; i++)
        print_transition_pair(
            &screen, &g_array_index(comparison->transition_pairs, struct transition_pair, i));
    guint hidden = 0;
    for (guint i = 0; i < comparison->pairs->len; i++) {
        const struct pair *pair = &g_array_index(comparison->pairs, struct pair, i);
        if (verbose || !told_by_transitions(comparison, pair))
            print_pair(&screen, pair);
        else
            hidden++;
    }
    if (hidden)
        screen_paragraph(&screen, STYLE_DIM, 0, "-v compares the driver's operations within them.");
    print_unpaired(&screen, comparison->transitions_only_before, comparison->only_before,
                   "Only in A");
    print_unpaired(&screen, comparison->transitions_only_after, comparison->only_after,
                   "Only in B");
    if (comparison->limit_percent >= 0 && !comparison->excess)
        screen_heading(&screen, format_text("Within the limit of %s%%",
                                            format_number(comparison->limit_percent).text)
                                    .text);
}
