/* The operations in brief: those that repeat one another are shown by their median one. */
#include "analysis/figures/identity.h"
#include "analysis/render/text_sections.h"

#define MOST_SERIES 6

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

void text_brief_operations(struct screen *screen, const struct report *report)
{
    g_autoptr(GPtrArray) ranked = g_ptr_array_new();
    for (guint i = 0; i < report->series->len; i++)
        if (!told_by_transitions(report->series->pdata[i]))
            g_ptr_array_add(ranked, report->series->pdata[i]);
    g_ptr_array_sort(ranked, series_most_telling_first);
    const struct series *checkpoint = featured(ranked, ACTION_CHECKPOINT);
    const struct series *restore = featured(ranked, ACTION_RESTORE);

    /* Of too many, only the featured two, the failures, the slowest, and each server's slowest. */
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
