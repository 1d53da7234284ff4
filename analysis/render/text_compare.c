#include <math.h>

#include "analysis/render/text.h"
#include "analysis/render/text_sections.h"

static struct words describe_change(const struct change *change)
{
    double percent = change_percent(change);
    if (isinf(percent))
        return words_printf("new");
    double speedup = share_of(change->before_ns, change->after_ns);
    if (speedup >= 2 && speedup < 100)
        return words_printf("%+.1f%%, %.1f times as fast", percent, speedup);
    return words_printf("%+.1f%%", percent);
}

static void print_change(struct screen *screen, enum style style, const struct change *change)
{
    screen_print(screen, style, "  %-9s %9s %9s   %s", change->name,
                 change->before_ns ? format_duration(change->before_ns).text : "-",
                 change->after_ns ? format_duration(change->after_ns).text : "-",
                 describe_change(change).text);
    if (change->exceeded)
        screen_print(screen, STYLE_RED, "  above the limit");
    screen_end_line(screen);
}

static struct words describe_series(const struct series *series)
{
    const struct operation *typical = series->typical;
    return words_printf("%s%s%s%s%s%s, %s",
                        describe_kind(typical->action, operation_mode(typical)).text,
                        typical->toggle ? " by toggle" : "", typical->bytes ? ", " : "",
                        typical->bytes ? format_bytes(typical->bytes).text : "",
                        typical->status == OPERATION_OK ? "" : ", ",
                        typical->status == OPERATION_OK ? "" : status_name(typical->status),
                        format_counted(series->operations->len, "run").text);
}

static void print_pair(struct screen *screen, const struct pair *pair)
{
    struct words before = describe_series(pair->before);
    struct words after = describe_series(pair->after);
    if (g_str_equal(before.text, after.text))
        screen_heading(screen, before.text);
    else
        screen_heading(screen, words_printf("A: %s; B: %s", before.text, after.text).text);
    if (pair->phase_count && !same_size(pair->before->typical, pair->after->typical))
        screen_paragraph(screen, STYLE_YELLOW, 2, "The sizes differ, and so must the times.");

    screen_print(screen, STYLE_DIM, "  %-9s %9s %9s", "", "A", "B");
    screen_end_line(screen);
    for (unsigned i = 0; pair->phase_count > 1 && i < pair->phase_count; i++)
        print_change(screen, STYLE_PLAIN, &pair->phases[i]);
    print_change(screen, STYLE_BOLD, &pair->total);
}

static void print_unpaired(struct screen *screen, const GPtrArray *unpaired, const char *title)
{
    if (unpaired->len)
        screen_heading(screen, title);
    for (guint i = 0; i < unpaired->len; i++)
        screen_paragraph(screen, STYLE_PLAIN, 2, "%s", describe_series(unpaired->pdata[i]).text);
}

static void print_side(struct screen *screen, const char *letter, const char *name,
                       const struct report *report)
{
    screen_print(screen, STYLE_PLAIN, "%s is %s: ", letter, name);
    text_origin(screen, report->timeline);
    text_caveats(screen, report->timeline, letter);
}

void text_comparison(FILE *stream, const struct comparison *comparison, const char *name_before,
                     const char *name_after)
{
    struct screen screen = screen_open(stream);
    print_side(&screen, "A", name_before, comparison->before);
    print_side(&screen, "B", name_after, comparison->after);
    for (guint i = 0; i < comparison->pairs->len; i++)
        print_pair(&screen, &g_array_index(comparison->pairs, struct pair, i));
    print_unpaired(&screen, comparison->only_before, "Only in A");
    print_unpaired(&screen, comparison->only_after, "Only in B");
    if (comparison->limit_percent >= 0 && !comparison->excess)
        screen_heading(&screen,
                       words_printf("Within the limit of %g%%", comparison->limit_percent).text);
}
