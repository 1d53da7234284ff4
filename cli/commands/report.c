#include "analysis/render/html/html.h"
#include "analysis/render/json.h"
#include "analysis/render/output.h"
#include "analysis/render/text.h"
#include "cli/options/command.h"
#include "cli/options/dates.h"
#include "cli/options/values.h"
#include "cli/process/say.h"

static gboolean as_json;
static gboolean verbose;
static gboolean history;
static char *html_path;
static char *predict_size;
static char *last_text;
static char *since_text;
static char **label_texts;
static gboolean check;
static char *max_text;

/* A bare number, such as nvidia-smi's MiB, would be taken for bytes. */
static bool parse_prediction(const char *text, uint64_t *size, GError **error)
{
    return (parse_size(text, size) && *size >= MIB) ||
           fail_usage(error,
                      "--predict cannot be '%s'; give a size from 1M up, with its unit, such as "
                      "140G or 512MiB",
                      text);
}

/* `--last 2h` can only mean `--since 2h`. */
static bool parse_last(const char *text, struct selection *selection, GError **error)
{
    g_autofree char *word = g_strstrip(g_strdup(text));
    guint64 count;
    int64_t age_ns;
    if (g_ascii_string_to_unsigned(word, 10, 1, G_MAXINT32, &count, NULL)) {
        selection->last = count;
        return true;
    }
    if (!parse_duration(word, &age_ns) || !g_ascii_isalpha(word[strlen(word) - 1]))
        return fail_usage(
            error, "--last cannot be '%s'; give a number of swaps from 1 up, or a time such as 2h",
            text);
    int64_t since_ns = MAX(g_get_real_time() * NS_PER_US - age_ns, 1);
    selection->since_unix_ns = MAX(selection->since_unix_ns, since_ns);
    return true;
}

static bool parse_labels(struct selection *selection, GError **error)
{
    static struct labels labels;
    __attribute__((used)) static char *pieces; /* into which the labels point, to the end */
    g_autofree char *typed = g_strjoinv(",", label_texts);
    pieces = g_utf8_make_valid(typed, -1);
    struct labels_problem problem = labels_parse(pieces, &labels);
    if (problem.why)
        return fail_usage(error, "--label cannot have '%.40s': %s", problem.label, problem.why);
    /*
     * An empty value is refused: it may be an unset shell variable, and would select other servers.
     */
    if (!labels.count || g_regex_match_simple("(^|,)[^=,]*=[\\s'\"]*(,|$)", typed, G_REGEX_RAW, 0))
        return fail_usage(
            error, "--label cannot be '%s'; give each name a value, as in model=llama", typed);
    selection->labels = &labels;
    return true;
}

static bool parse_selection(struct selection *selection, GError **error)
{
    return (!label_texts || parse_labels(selection, error)) &&
           (!since_text || parse_date("--since", since_text, &selection->since_unix_ns, error)) &&
           (!last_text || parse_last(last_text, selection, error));
}

static bool parse_max(const char *text, int64_t *ns, GError **error)
{
    return (parse_duration(text, ns) && *ns > 0) ||
           fail_usage(error, "--max cannot be '%s'; give a time such as 500ms, 2.5s or 1m30s",
                      text);
}

static bool show(const struct report *report, GError **error)
{
    bool html_on_stdout = g_strcmp0(html_path, "-") == 0;
    if (html_path && !output_write(html_path, html_report, report, error))
        return false;
    if (as_json)
        json_print_report(stdout, report);
    else if (!html_on_stdout)
        text_report(stdout, report, verbose);
    if (html_path && !html_on_stdout)
        say("wrote %s", html_path);
    return output_finish(stdout, "the output", report, error);
}

static bool run_report(char **folders, GError **error)
{
    uint64_t size = 0;
    struct selection selection = {0};
    struct gate gate = {.check = check};
    if ((predict_size && !parse_prediction(predict_size, &size, error)) ||
        (max_text && !parse_max(max_text, &gate.max_ns, error)) ||
        !parse_selection(&selection, error))
        return false;
    if (g_strcmp0(html_path, "-") == 0 && as_json)
        return fail_usage(error, "--json and --html - cannot share the output; name a file");

    enum load_detail detail = html_path ? LOAD_RECENT_CALLS : LOAD_TOTALS;
    g_autoptr(Report) report = report_load_selection(folders[0], detail, selection, error);
    if (!report || (size && !report_predict(report, size, error)))
        return false;
    if (history)
        report_add_history(report);
    if (gate.check || gate.max_ns)
        report_judge(report, gate);
    if (!show(report, error))
        return false;
    if (!report->verdict || report->verdict->passed)
        return true;
    g_set_error(error, CKSCOPE_ERROR, STATUS_ABOVE_LIMIT, "the check failed: %s",
                report->verdict->reason);
    return false;
}

static const GOptionEntry options[] = {
    {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print the report as JSON", NULL},
    {"html", 0, 0, G_OPTION_ARG_FILENAME, &html_path,
     "Also write the report and a timeline as one page that needs no network", "FILE"},
    {"last", 0, 0, G_OPTION_ARG_STRING, &last_text,
     "Report only the last N swaps, each of which takes a server off its GPUs or puts it back",
     "N"},
    {"since", 0, 0, G_OPTION_ARG_STRING, &since_text,
     "Report only what began since then: 2h, yesterday, '2030-01-31 14:05'", "TIME"},
    {"label", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &label_texts,
     "Report only the servers with this label, or with all of several", "NAME=VALUE,..."},
    {"history", 0, 0, G_OPTION_ARG_NONE, &history,
     "Show each server's trend: the median, the tail, and when it changed", NULL},
    {"check", 0, 0, G_OPTION_ARG_NONE, &check,
     "Exit with status 3 if a finding is a problem, such as a failure or a hang", NULL},
    {"max", 0, 0, G_OPTION_ARG_STRING, &max_text,
     "Exit with status 3 unless every transition and action succeeded within this time",
     "DURATION"},
    {"predict", 0, 0, G_OPTION_ARG_STRING, &predict_size,
     "Predict the time and the host memory for this much device memory", "SIZE"},
    VERBOSE_OPTION(verbose),
    G_OPTION_ENTRY_NULL,
};

static const struct example examples[] = {
    {"ckscope report trace", "See where the time went, and what to do"},
    {"ckscope report trace --html report.html", "Make a page to send to a colleague"},
    {"ckscope report sweep --predict 140G", "Predict a size that was not tried"},
    {"ckscope report spool --history --since 30d", "See which server is slow, and since when"},
    {"ckscope report spool --label model=llama", "Ask about one model in a shared spool"},
    {"ckscope report spool --last 1 --check --max 5s", "Stop a deployment after a bad swap"},
    {0},
};

const struct command report_command = {
    .name = "report",
    .summary = "Say where the time of a trace's checkpoints went",
    .description = "Shows on about one screen the times, by stage or by phase, and the chief "
                   "findings with their remedies. DIR is a folder from 'ckscope record' or "
                   "'ckscope probe', an LTTng session's folder, or a spool.",
    .operands = "DIR",
    .reads_traces = true,
    .options = options,
    .examples = examples,
    .run = run_report,
};
