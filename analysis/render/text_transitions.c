/* What the user waited for: each transition, stage by stage. */
#include "analysis/describe/describe.h"
#include "analysis/describe/starts.h"
#include "analysis/render/text_sections.h"

#define STAGE_BAR_WIDTH 16
#define MOST_SERIES 6
#define MOST_WITH_STAGES 2

enum {
    TIME_COLUMN = 17,
    START_REMARK_COLUMN = 26,
    BAR_COLUMN = 31,
    REMARK_COLUMN = BAR_COLUMN + STAGE_BAR_WIDTH + 2,
};

static void print_headline(struct screen *screen, const struct transition *transition)
{
    screen_print(screen, STYLE_BOLD, "%s", transition_command_name(transition->command));
    screen_print(screen, STYLE_PLAIN, "  %s", describe_server(transition).text);
    if (transition->ranks)
        screen_print(screen, STYLE_PLAIN, ", %s", format_counted(transition->ranks, "rank").text);
    screen_print(screen, STYLE_BOLD, "   %s%s", format_duration(transition->duration_ns).text,
                 describe_until(transition));
    if (transition_bytes(transition))
        screen_print(screen, STYLE_PLAIN, "   %s", format_bytes(transition_bytes(transition)).text);
    if (transition->status != OPERATION_OK)
        screen_print(screen, STYLE_RED, "   %s", describe_stop(transition).text);
    if (transition->from_marks)
        screen_print(screen, STYLE_CYAN, "   [marks]");
    text_labels(screen, transition->target.labels);
    screen_end_line(screen);
}

static void print_stage(struct screen *screen, const struct transition *transition,
                        const struct stage *sum)
{
    double share = share_of(sum->duration_ns, transition->duration_ns);
    screen_print(screen, STYLE_PLAIN, "  %s", sum->name);
    screen_tab(screen, TIME_COLUMN);
    screen_print(screen, STYLE_PLAIN, "%7s %4s", format_duration(sum->duration_ns).text,
                 format_share(share).text);
    screen_bar(screen, BAR_COLUMN, STAGE_BAR_WIDTH, share);
    struct short_text remark = describe_stage(transition, sum);
    if (*remark.text) {
        screen_tab(screen, REMARK_COLUMN);
        screen_paragraph(screen, STYLE_PLAIN, REMARK_COLUMN, "%s", remark.text);
    } else {
        screen_end_line(screen);
    }
}

void text_transition(struct screen *screen, const struct transition *transition)
{
    print_headline(screen, transition);
    g_autoptr(GArray) sums = stage_sums(transition);
    for (guint i = 0; i < sums->len; i++)
        print_stage(screen, transition, &g_array_index(sums, struct stage, i));
}

void text_starts(struct screen *screen, const struct timeline *timeline, bool verbose)
{
    g_autoptr(GArray) all = start_series_find(timeline, verbose);
    guint shown = verbose ? all->len : MIN(all->len, MOST_SERIES);
    if (shown)
        screen_heading(screen, "From the start of `run` until the server was announced");
    for (guint i = 0; i < shown; i++) {
        const struct start_series *series = &g_array_index(all, struct start_series, i);
        const struct transition *typical = series->typical;
        g_autofree char *remark = describe_start(series);
        screen_print(screen, STYLE_PLAIN, "  %s", start_kind_name(typical->started.kind));
        screen_tab(screen, TIME_COLUMN);
        screen_print(screen, STYLE_BOLD, "%7s  ",
                     format_duration((int64_t)typical->started.duration_ns).text);
        screen_paragraph(screen, STYLE_PLAIN, START_REMARK_COLUMN, "%s%s%s%s", remark,
                         *typical->target.labels ? " {" : "", typical->target.labels,
                         *typical->target.labels ? "}" : "");
    }
    if (all->len > shown)
        screen_paragraph(screen, STYLE_DIM, 2, "-v shows each start, and %u more kinds.",
                         all->len - shown);
}

void text_transitions(struct screen *screen, const struct report *report)
{
    const GPtrArray *transitions = report->timeline->transitions;
    for (guint i = 0; i < transitions->len; i++) {
        screen_end_line(screen);
        text_transition(screen, transitions->pdata[i]);
    }
}

static void print_series(struct screen *screen, const struct transition_series *series)
{
    screen_end_line(screen);
    text_transition(screen, series->typical);
    if (series->transitions->len > 1)
        screen_paragraph(screen, STYLE_DIM, 2, "%s", describe_transition_repeats(series).text);
}

static const struct transition *typical_of(const void *element)
{
    return (*(struct transition_series *const *)element)->typical;
}

void text_brief_transitions(struct screen *screen, const struct report *report)
{
    const GPtrArray *all = report->transition_series;
    g_autoptr(GPtrArray) ranked = g_ptr_array_new();
    g_ptr_array_extend(ranked, report->transition_series, NULL, NULL);
    g_ptr_array_sort(ranked, transition_series_most_telling_first);
    for (guint i = 0; i < all->len; i++)
        for (guint place = 0; place < MIN(ranked->len, MOST_WITH_STAGES); place++)
            if (ranked->pdata[place] == all->pdata[i])
                print_series(screen, all->pdata[i]);

    if (ranked->len > MOST_WITH_STAGES)
        screen_end_line(screen);
    for (guint i = MOST_WITH_STAGES; i < MIN(ranked->len, MOST_SERIES); i++)
        print_headline(screen, typical_of(&ranked->pdata[i]));
    if (ranked->len > MOST_SERIES)
        text_more_series(screen, report->timeline, ranked->len - MOST_SERIES, "commands");
}
