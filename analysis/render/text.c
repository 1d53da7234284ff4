#include "analysis/render/text.h"

#include "analysis/history/describe_history.h"
#include "analysis/render/output.h"
#include "analysis/render/text_sections.h"

void text_origin(struct screen *screen, const struct timeline *timeline)
{
    g_autofree char *drivers = describe_drivers(timeline);
    const struct event_probe_link *link = timeline->link;
    if (link)
        screen_print(screen, STYLE_BOLD, "%s, ", link->card);
    screen_print(screen, STYLE_BOLD, "%s", drivers);
    if (link)
        screen_print(screen, STYLE_PLAIN, "; %s", describe_link(link).text);
    screen_end_line(screen);
}

void text_caveats(struct screen *screen, const struct timeline *timeline, const char *name)
{
    if (timeline->replayed)
        screen_paragraph(screen, STYLE_YELLOW, 0, "REPLAYED: %s", describe_replayed(name).text);
    if (timeline->lost_events)
        screen_paragraph(screen, STYLE_RED, 0, "LOST EVENTS: %s",
                         describe_incomplete(timeline, name).text);
    const GPtrArray *warnings = timeline->warnings;
    for (guint i = 0; i < MIN(warnings->len, MOST_WARNINGS); i++) {
        screen_print(screen, STYLE_YELLOW, "WARNING: %s", (const char *)warnings->pdata[i]);
        screen_end_line(screen);
    }
    if (warnings->len > MOST_WARNINGS)
        screen_paragraph(screen, STYLE_YELLOW, 0, "WARNING: %s",
                         describe_more_warnings(timeline).text);
}

static void print_in_full(struct screen *screen, const struct report *report)
{
    text_starts(screen, report->timeline, true);
    text_transitions(screen, report);
    text_operations(screen, report);
    text_findings(screen, report->findings);
    text_ranks(screen, report);
    text_cost_models(screen, report);
    text_details(screen, report);
}

static void print_in_brief(struct screen *screen, const struct report *report)
{
    text_starts(screen, report->timeline, false);
    text_brief_transitions(screen, report);
    text_brief_operations(screen, report);
    text_brief_ranks(screen, report);
    text_brief_cost_models(screen, report);
    text_brief_findings(screen, report->findings);
}

static void print_verdict(struct screen *screen, const struct gate_verdict *verdict)
{
    screen_end_line(screen);
    screen_paragraph(screen, verdict->passed ? STYLE_BOLD : STYLE_RED, 0, "Check %s: %s",
                     verdict->passed ? "passed" : "FAILED", verdict->reason);
}

void text_report(FILE *stream, const struct report *report, bool verbose)
{
    struct screen screen = screen_open(stream);
    text_origin(&screen, report->timeline);
    text_servers(&screen, report->timeline, verbose);
    if (!selection_is_whole(report->selection))
        screen_paragraph(&screen, STYLE_PLAIN, 0, "%s", describe_selection(report).text);
    text_caveats(&screen, report->timeline, "this trace");
    text_predictions(&screen, report);
    if (report->histories)
        text_history(&screen, report, verbose);
    else if (verbose)
        print_in_full(&screen, report);
    else
        print_in_brief(&screen, report);
    if (report->verdict)
        print_verdict(&screen, report->verdict);
}

void text_transition_report(FILE *stream, const struct report *report)
{
    struct screen screen = screen_open(stream);
    text_caveats(&screen, report->timeline, "this run");
    text_transition(&screen, report->timeline->transitions->pdata[0]);
    if (report->findings->len)
        text_brief_findings(&screen, report->findings);
}

bool text_report_folder(FILE *stream, const char *folder, bool verbose, GError **error)
{
    g_autoptr(Report) report = report_load(folder, LOAD_TOTALS, error);
    if (!report)
        return false;
    text_report(stream, report, verbose);
    return output_finish(stream, "the report", report, error);
}
