/* An operation: how long, how many bytes, which phase, and how far from the link's rate. */
#include "analysis/render/text_sections.h"

#define PHASE_BAR_WIDTH 24

enum {
    PHASE_COLUMN = 2,
    PROCESS_COLUMN = 12,
    BAR_COLUMN = 26,
    REMARK_COLUMN = BAR_COLUMN + PHASE_BAR_WIDTH + 2,
};

static void print_unless_empty(struct screen *screen, enum style style, const char *before,
                               const char *text, const char *after)
{
    if (*text)
        screen_print(screen, style, "%s%s%s", before, text, after);
}

void text_operation(struct screen *screen, const struct timeline *timeline,
                    const struct operation *operation, struct short_text who)
{
    screen_print(screen, STYLE_BOLD, "%s", action_name(operation->action));
    screen_tab(screen, PROCESS_COLUMN);
    screen_print(screen, STYLE_PLAIN, "%s", who.text);
    screen_print(screen, STYLE_BOLD, "  %7s", format_duration(operation->duration_ns).text);
    if (operation_copied(operation))
        screen_print(screen, STYLE_PLAIN, "  %7s  %s", format_bytes(operation->bytes).text,
                     format_rate(operation_rate(operation)).text);
    print_unless_empty(screen, STYLE_PLAIN, ", ", describe_link_share(timeline, operation).text,
                       "");
    print_unless_empty(screen, STYLE_RED, "  ", describe_outcome(operation).text, "");
    print_unless_empty(screen, STYLE_YELLOW, "  (", describe_missing_part(operation), ")");
    print_unless_empty(screen, STYLE_PLAIN, "  ", describe_staging(operation).text, "");
    if (operation->toggle)
        screen_print(screen, STYLE_PLAIN, "  [toggle]");
    print_unless_empty(screen, STYLE_CYAN, "  [", describe_mode_tag(operation).text, "]");
    text_labels(screen, operation->target->labels);
}

static void print_phase(struct screen *screen, const struct operation *operation,
                        const struct phase_sum *sum)
{
    double share = share_of(sum->duration_ns, operation->duration_ns);
    screen_print(screen, STYLE_PLAIN, "  %-9s %7s %4s", phase_kind_name(sum->kind),
                 format_duration(sum->duration_ns).text, format_share(share).text);
    screen_bar(screen, BAR_COLUMN, PHASE_BAR_WIDTH, share);
    struct short_text remark = describe_phase(operation, sum);
    if (*remark.text) {
        screen_tab(screen, REMARK_COLUMN);
        screen_print(screen, STYLE_PLAIN, "%s", remark.text);
    }
    screen_end_line(screen);
}

void text_phases(struct screen *screen, const struct timeline *timeline,
                 const struct operation *operation)
{
    if (!operation_has_phase_table(operation))
        return;
    struct phase_sum sums[PHASE_KINDS];
    unsigned count = phase_sums(operation, sums);
    for (unsigned i = 0; i < count; i++)
        print_phase(screen, operation, &sums[i]);

    struct short_text limit = describe_copy_limit(timeline, operation);
    screen_tab(screen, PHASE_COLUMN);
    screen_paragraph(screen, STYLE_PLAIN, PHASE_COLUMN, "%s%s%s",
                     describe_unaccounted(operation).text, *limit.text ? " " : "", limit.text);
}

void text_operations(struct screen *screen, const struct report *report)
{
    const struct timeline *timeline = report->timeline;
    if (!timeline->transitions->len)
        screen_end_line(screen);
    else if (timeline->operations->len)
        screen_heading(screen, "The driver's operations");
    for (guint i = 0; i < timeline->operations->len; i++) {
        const struct operation *operation = timeline->operations->pdata[i];
        text_operation(screen, timeline, operation, describe_process(operation->target));
        screen_end_line(screen);
        text_phases(screen, timeline, operation);
    }
    struct short_text startup = describe_tracer_startup(timeline);
    if (*startup.text)
        screen_paragraph(screen, STYLE_DIM, 0, "%s", startup.text);
}
