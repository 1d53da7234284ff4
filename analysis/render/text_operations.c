/* The operations, in full and in brief: how long, how many bytes, and in which phase. */
#include "analysis/figures/identity.h"
#include "analysis/render/text_sections.h"

#define PHASE_BAR_WIDTH 24

#define MOST_SERIES 6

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

/* Leaves the line open. */
static void text_operation(struct screen *screen, const struct timeline *timeline,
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

static void text_phases(struct screen *screen, const struct timeline *timeline,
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

static const struct operation *typical_of(const void *element)
{
    return (*(struct series *const *)element)->typical;
}

static int by_start(const void *a, const void *b)
{
    return ORDER((*(struct series *const *)a)->start_ns, (*(struct series *const *)b)->start_ns);
}

/* The stages of a transition already give the time of its operations that went well. */
static bool told_by_transitions(const struct series *series)
{
    for (guint i = 0; i < series->operations->len; i++)
        if (!((struct operation *)series->operations->pdata[i])->transition)
            return false;
    return series->typical->status == OPERATION_OK;
}

static void print_series(struct screen *screen, const struct timeline *timeline,
                         const struct series *series, bool with_phases)
{
    const GPtrArray *operations = series->operations;
    const struct operation *typical = series->typical;
    struct short_text who = describe_process(typical->target);
    if (series->targets > 1)
        who = format_text("%u processes", series->targets);
    text_operation(screen, timeline, typical, who);

    if (operations->len > 1) {
        if (operation_copied(typical) || typical->status != OPERATION_OK)
            screen_end_line(screen);
        screen_print(screen, STYLE_DIM, "  %s", describe_repeats(series).text);
    }
    screen_end_line(screen);
    if (with_phases)
        text_phases(screen, timeline, typical);
}

/* For the checkpoint and for the restore, the most telling series that got as far as its copy. */
static const struct series *featured(const GPtrArray *ranked, enum action action)
{
    for (guint i = 0; i < ranked->len; i++) {
        const struct series *series = ranked->pdata[i];
        const struct operation *typical = series->typical;
        if (typical->action == action && (typical->bytes || typical->status != OPERATION_FAILED))
            return series;
    }
    return NULL;
}

/* Whether it is the most telling checkpoint, or restore, of a server with labels. */
static bool leads_its_server(const GPtrArray *ranked, guint place)
{
    const struct operation *typical = typical_of(&ranked->pdata[place]);
    for (guint i = 0; i < place; i++) {
        const struct operation *other = typical_of(&ranked->pdata[i]);
        if (other->action == typical->action &&
            g_str_equal(other->target->labels, typical->target->labels))
            return false;
    }
    return *typical->target->labels && action_copies(typical->action);
}

void text_more_series(struct screen *screen, const struct timeline *timeline, unsigned count,
                      const char *kinds)
{
    screen_paragraph(screen, STYLE_DIM, 0, "And %u more, of other %s%s, sizes or modes.", count,
                     timeline_has_several_names(timeline) ? "servers, " : "", kinds);
}

/* Operations that repeat one another are shown by their median one. */
void text_brief_operations(struct screen *screen, const struct report *report)
{
    g_autoptr(GPtrArray) ranked = g_ptr_array_new();
    for (guint i = 0; i < report->series->len; i++)
        if (!told_by_transitions(report->series->pdata[i]))
            g_ptr_array_add(ranked, report->series->pdata[i]);
    g_ptr_array_sort(ranked, series_most_telling_first);
    const struct series *checkpoint = featured(ranked, ACTION_CHECKPOINT);
    const struct series *restore = featured(ranked, ACTION_RESTORE);

    /*
     * If there are too many series: the two featured, the failures, the slowest, and each server's
     * slowest.
     */
    g_autoptr(GPtrArray) shown = g_ptr_array_new();
    for (guint i = 0; i < ranked->len; i++) {
        struct series *series = ranked->pdata[i];
        if (ranked->len <= MOST_SERIES || series == checkpoint || series == restore ||
            (i < MOST_SERIES &&
             (series->typical->status != OPERATION_OK || i == 0 || leads_its_server(ranked, i))))
            g_ptr_array_add(shown, series);
    }
    g_ptr_array_sort(shown, by_start);

    if (shown->len)
        screen_end_line(screen);
    for (guint i = 0; i < shown->len; i++) {
        const struct series *series = shown->pdata[i];
        bool is_restore = series->typical->action == ACTION_RESTORE;
        bool is_featured = series == (is_restore ? restore : checkpoint);
        print_series(screen, report->timeline, series,
                     is_featured && !report->timeline->transitions->len);
    }
    if (shown->len < ranked->len)
        text_more_series(screen, report->timeline, ranked->len - shown->len, "actions");
}
