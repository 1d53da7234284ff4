#include "analysis/render/text.h"

#include "analysis/render/output.h"
#include "analysis/render/text_sections.h"

#define MOST_WARNINGS 10

void text_origin(struct screen *screen, const struct timeline *timeline)
{
    g_autoptr(GPtrArray) drivers = timeline_drivers(timeline);
    g_ptr_array_add(drivers, NULL);
    g_autofree char *versions = g_strjoinv(", ", (char **)drivers->pdata);
    const struct event_probe_link *link = timeline->link;
    if (link)
        screen_print(screen, STYLE_BOLD, "%s, ", link->card);
    screen_print(screen, STYLE_BOLD, "driver %s", *versions ? versions : "unknown");
    if (link)
        screen_print(screen, STYLE_PLAIN, "; link measured at %s to the host, %s back",
                     format_rate(link->to_host).text, format_rate(link->to_device).text);
    screen_end_line(screen);
}

void text_caveats(struct screen *screen, const struct timeline *timeline, const char *name)
{
    if (timeline->replayed)
        screen_paragraph(screen, STYLE_YELLOW, 0,
                         "REPLAYED: %s was replayed on the stand-in driver. No figure in it is "
                         "a GPU's.",
                         name);
    if (timeline->lost_events)
        screen_paragraph(screen, STYLE_RED, 0,
                         "LOST EVENTS: %s lost %s, so its figures are incomplete.", name,
                         describe_loss(timeline).text);
    const GPtrArray *warnings = timeline->warnings;
    for (guint i = 0; i < MIN(warnings->len, MOST_WARNINGS); i++) {
        screen_print(screen, STYLE_YELLOW, "WARNING: %s", (const char *)warnings->pdata[i]);
        screen_end_line(screen);
    }
    if (warnings->len > MOST_WARNINGS)
        screen_paragraph(screen, STYLE_YELLOW, 0, "WARNING: and %u more, which --json lists",
                         warnings->len - MOST_WARNINGS);
}

static struct words describe_evidence(const struct evidence *evidence)
{
    switch (evidence->unit) {
    case UNIT_NS:
        return words_printf("%s", format_duration(whole(evidence->value)).text);
    case UNIT_BYTES:
        return words_printf("%s", format_bytes(whole(evidence->value)).text);
    case UNIT_RATE:
        return words_printf("%s", format_rate(evidence->value).text);
    default:
        return words_printf("%.10g", evidence->value);
    }
}

static void print_evidence(struct screen *screen, const struct finding *finding)
{
    g_autoptr(GString) figures = g_string_new(NULL);
    for (guint i = 0; i < finding->evidence->len; i++) {
        const struct evidence *evidence = &g_array_index(finding->evidence, struct evidence, i);
        g_string_append_printf(figures, "%s%s %s", i ? ", " : "", evidence->name,
                               describe_evidence(evidence).text);
    }
    screen_paragraph(screen, STYLE_DIM, 4, "Evidence: %s", figures->str);
}

static void print_finding(struct screen *screen, const struct finding *finding, bool verbose)
{
    static const enum style styles[] = {
        [SEVERITY_PROBLEM] = STYLE_RED,
        [SEVERITY_ADVICE] = STYLE_YELLOW,
        [SEVERITY_NOTE] = STYLE_CYAN,
    };
    struct words repeats = {""};
    if (finding->cases > 1)
        repeats = words_printf(" (worst of %u)", finding->cases);
    screen_print(screen, styles[finding->severity], "%c %s",
                 finding->severity == SEVERITY_PROBLEM ? '!' : '*', finding->id);
    screen_print(screen, STYLE_PLAIN, "%s: ", repeats.text);
    screen_paragraph(screen, STYLE_PLAIN, 4, "%s", finding->message);
    if (finding->inference)
        screen_paragraph(screen, STYLE_DIM, 4, "Inferred: %s", finding->inference);
    if (verbose)
        print_evidence(screen, finding);
}

static void print_remedy(struct screen *screen, const struct finding *finding)
{
    screen_tab(screen, 4);
    screen_print(screen, STYLE_BOLD, "Remedy: ");
    screen_paragraph(screen, STYLE_PLAIN, 4, "%s", finding->remedy);
}

/* Neighbours with one remedy share it. */
static void print_findings(struct screen *screen, const struct report *report, bool verbose)
{
    screen_heading(screen, report->findings->len ? "Findings" : "No findings");
    struct finding **findings = (struct finding **)report->findings->pdata;
    for (guint i = 0; i < report->findings->len; i++) {
        print_finding(screen, findings[i], verbose);
        if (i + 1 == report->findings->len ||
            !g_str_equal(findings[i]->remedy, findings[i + 1]->remedy))
            print_remedy(screen, findings[i]);
    }
}

void text_report(FILE *stream, const struct report *report, bool verbose)
{
    struct screen screen = screen_open(stream);
    text_origin(&screen, report->timeline);
    text_caveats(&screen, report->timeline, "this trace");
    text_predictions(&screen, report);
    text_summary(&screen, report, verbose);
    print_findings(&screen, report, verbose);
    text_ranks(&screen, report, verbose);
    text_cost_models(&screen, report);
    text_details(&screen, report, verbose);
}

bool text_report_folder(FILE *stream, const char *folder, GError **error)
{
    g_autoptr(Report) report = report_load(folder, LOAD_TOTALS, error);
    if (!report)
        return false;
    text_report(stream, report, false);
    return output_flush(stream, "the report", error);
}
