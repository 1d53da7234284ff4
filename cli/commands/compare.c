#include "analysis/render/json.h"
#include "analysis/render/output.h"
#include "analysis/render/text.h"
#include "cli/options/command.h"

static gboolean as_json;
static gboolean verbose;
static char *limit_text;

static bool parse_percent(const char *text, double *percent, GError **error)
{
    if (!g_regex_match_simple("^ *\\+?([0-9]{1,9}(\\.[0-9]*)?|\\.[0-9]+) *%? *$", text, 0, 0))
        return fail_usage(
            error, "--fail-above cannot be '%s'; give a percentage such as 10 or 2.5%%", text);
    *percent = g_ascii_strtod(text, NULL);
    return true;
}

static bool run_compare(char **folders, GError **error)
{
    double limit = NO_LIMIT;
    if (limit_text && !parse_percent(limit_text, &limit, error))
        return false;
    g_autoptr(Report) before = report_load(folders[0], LOAD_TOTALS, error);
    g_autoptr(Report) after = before ? report_load(folders[1], LOAD_TOTALS, error) : NULL;
    g_autoptr(Comparison) comparison = after ? comparison_new(before, after, limit, error) : NULL;
    if (!comparison)
        return false;

    if (as_json)
        json_print(stdout, json_comparison(comparison));
    else
        text_comparison(stdout, comparison, folders[0], folders[1], verbose);
    if (!output_flush(stdout, "the output", error))
        return false;
    if (comparison->excess)
        g_set_error(error, CKSCOPE_ERROR, STATUS_ABOVE_LIMIT, "%s", comparison->excess);
    return !comparison->excess;
}

static const GOptionEntry options[] = {
    {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print the comparison as JSON", NULL},
    {"fail-above", 0, 0, G_OPTION_ARG_STRING, &limit_text,
     "Exit with status 3 if a transition, stage, operation or phase of DIR_B is more than this "
     "much slower",
     "PERCENT"},
    {"verbose", 'v', 0, G_OPTION_ARG_NONE, &verbose,
     "Also compare the driver's operations within transitions", NULL},
    G_OPTION_ENTRY_NULL,
};

static const struct example examples[] = {
    {"ckscope compare stock boosted", "See what boost changed"},
    {"ckscope compare before after --fail-above 10",
     "Stop a driver upgrade that slows checkpoints"},
    {0},
};

const struct command compare_command = {
    .name = "compare",
    .summary = "Compare two traces, phase by phase",
    .description =
        "Pairs the transitions of the two traces by command, and their operations by "
        "action and size, and compares their medians, with the worst case beside them. Growth of "
        "less than 5 ms never "
        "exceeds --fail-above, and a stage or a phase must also grow by 5% of the whole.",
    .operands = "DIR_A DIR_B",
    .reads_traces = true,
    .options = options,
    .examples = examples,
    .run = run_compare,
};
