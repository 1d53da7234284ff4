/* A table for each server: a row for each kind of its work, and below that when it changed. */
#include "analysis/history/describe_history.h"
#include "analysis/render/text_sections.h"

#define MOST_SERVERS 20
#define MOST_SHIFTS 3
#define SPARK_CELLS 24
#define SPARK_HEIGHTS 8
#define ROW "  %-14s %6s %8s %8s %8s %8s  "
#define NOTE_INDENT 4

/* The median time of some runs in a row, or -1 if one of them went wrong. */
static int64_t cell_ns(const GArray *runs, guint first, guint end)
{
    g_autoptr(GArray) times = g_array_new(false, false, sizeof(int64_t));
    for (guint i = first; i < end; i++) {
        const struct run *run = &g_array_index(runs, struct run, i);
        if (run->status != OPERATION_OK)
            return -1;
        if (run->timed)
            g_array_append_val(times, run->duration_ns);
    }
    return median(times);
}

/* Heights count from zero, so that noise looks flat. An outlier is a mark, and flattens no other.
 */
static void print_spark(struct screen *screen, const struct trend *trend)
{
    const GArray *runs = trend->runs;
    static const char *const heights[2][SPARK_HEIGHTS] = {
        {"_", "_", ".", ".", "-", "=", "*", "#"},
        {"\u2581", "\u2582", "\u2583", "\u2584", "\u2585", "\u2586", "\u2587", "\u2588"},
    };
    guint count = MIN(runs->len, SPARK_CELLS);
    int64_t cells[SPARK_CELLS], highest = 0;
    for (guint i = 0; i < count; i++) {
        cells[i] = cell_ns(runs, i * runs->len / count, (i + 1) * runs->len / count);
        if (cells[i] <= trend->scale_ns)
            highest = MAX(highest, cells[i]);
    }
    for (guint i = 0; i < count; i++) {
        int64_t height = whole(share_of(cells[i], highest) * (SPARK_HEIGHTS - 1));
        if (cells[i] < 0)
            screen_print(screen, STYLE_RED, "x");
        else if (cells[i] > highest)
            screen_print(screen, STYLE_YELLOW, "^");
        else
            screen_print(screen, STYLE_CYAN, "%s", heights[screen->unicode][height]);
    }
}

static void print_shifts(struct screen *screen, const struct timeline *timeline,
                         const GArray *shifts, bool verbose)
{
    guint first = verbose || shifts->len <= MOST_SHIFTS ? 0 : shifts->len - MOST_SHIFTS;
    if (first)
        screen_paragraph(screen, STYLE_DIM, NOTE_INDENT,
                         "After %s, which -v lists:", format_counted(first, "earlier change").text);
    for (guint i = first; i < shifts->len; i++) {
        const struct shift *shift = &g_array_index(shifts, struct shift, i);
        g_autofree char *text = describe_dated_shift(timeline, shift);
        screen_paragraph(screen, shift_is_slower(shift) ? STYLE_YELLOW : STYLE_PLAIN, NOTE_INDENT,
                         "%s", text);
    }
}

static void print_mishaps(struct screen *screen, struct short_text mishaps)
{
    if (*mishaps.text)
        screen_paragraph(screen, STYLE_RED, NOTE_INDENT, "%s", mishaps.text);
}

static struct quantity figure(const struct trend *trend, int64_t ns)
{
    return trend->timed ? format_duration(ns) : (struct quantity){"-"};
}

static void print_trend(struct screen *screen, const struct timeline *timeline,
                        const struct trend *trend, bool verbose)
{
    screen_print(screen, STYLE_PLAIN, ROW, describe_trend(trend).text,
                 format_text("%u", trend->runs->len).text, figure(trend, trend->median_ns).text,
                 figure(trend, trend->p95_ns).text, figure(trend, trend->worst_ns).text,
                 figure(trend, trend->last_ns).text);
    print_spark(screen, trend);
    if (trend->timed > 1)
        screen_print(screen, trend_ratio(trend) > 1 ? STYLE_YELLOW : STYLE_DIM, "  %s",
                     trend_direction(trend));
    screen_end_line(screen);
    print_shifts(screen, timeline, trend->shifts, verbose);
    print_mishaps(screen, describe_mishaps(timeline, trend, OPERATION_FAILED));
    print_mishaps(screen, describe_mishaps(timeline, trend, OPERATION_UNFINISHED));
}

static void print_server(struct screen *screen, const struct timeline *timeline,
                         const struct server_history *history, bool verbose)
{
    screen_heading(screen, history->name);
    screen_print(screen, STYLE_DIM, "  %s", describe_period(timeline, history).text);
    screen_end_line(screen);
    screen_print(screen, STYLE_DIM, ROW "oldest to newest", "", "runs", "median", "p95", "worst",
                 "last");
    screen_end_line(screen);
    for (guint i = 0; i < history->trends->len; i++) {
        const struct trend *trend = history->trends->pdata[i];
        if (verbose || trend_is_shown(history, trend))
            print_trend(screen, timeline, trend, verbose);
    }
}

void text_history(struct screen *screen, const struct report *report, bool verbose)
{
    const GPtrArray *histories = report->histories;
    guint shown = verbose ? histories->len : MIN(histories->len, MOST_SERVERS);
    for (guint i = 0; i < shown; i++)
        print_server(screen, report->timeline, histories->pdata[i], verbose);
    if (shown == histories->len)
        return;
    screen_end_line(screen);
    screen_paragraph(screen, STYLE_DIM, 0, "And %s, which -v shows.",
                     format_counted(histories->len - shown, "more server").text);
}
