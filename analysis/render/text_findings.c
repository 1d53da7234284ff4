/* The findings, each with its remedy. */
#include "analysis/figures/groups.h"
#include "analysis/render/text_sections.h"

/* A brief report has up to MOST_PROBLEMS problems. Advice and notes fill it up to FEW_FINDINGS. */
#define FEW_FINDINGS 2
#define MOST_PROBLEMS 4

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

/* The labels of the finding's worst case. */
static const char *labels_of(const struct finding *finding)
{
    if (finding->worst_transition)
        return finding->worst_transition->target.labels;
    return finding->worst_operation ? finding->worst_operation->target->labels : "";
}

static void print_finding(struct screen *screen, const struct finding *finding, bool verbose)
{
    static const enum style styles[] = {
        [SEVERITY_PROBLEM] = STYLE_RED,
        [SEVERITY_ADVICE] = STYLE_YELLOW,
        [SEVERITY_NOTE] = STYLE_CYAN,
    };
    struct short_text repeats = {""};
    if (finding->cases > 1)
        repeats = format_text(" (%s)", describe_cases(finding).text);
    screen_print(screen, styles[finding->severity], "%c %s",
                 finding->severity == SEVERITY_PROBLEM ? '!' : '*', finding->id);
    screen_print(screen, STYLE_PLAIN, "%s", repeats.text);
    text_labels(screen, labels_of(finding));
    screen_print(screen, STYLE_PLAIN, ": ");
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
static void print_findings(struct screen *screen, const GPtrArray *list, bool verbose)
{
    screen_heading(screen, list->len ? "Findings" : "No findings");
    struct finding **findings = (struct finding **)list->pdata;
    for (guint i = 0; i < list->len; i++) {
        print_finding(screen, findings[i], verbose);
        if (i + 1 == list->len || !g_str_equal(findings[i]->remedy, findings[i + 1]->remedy))
            print_remedy(screen, findings[i]);
    }
}

void text_findings(struct screen *screen, const GPtrArray *findings)
{
    print_findings(screen, findings, true);
}

static guint hash_rule(const void *finding)
{
    return g_direct_hash(((const struct finding *)finding)->id);
}

static gboolean same_rule(const void *a, const void *b)
{
    return ((const struct finding *)a)->id == ((const struct finding *)b)->id;
}

static bool fits_in_brief(GPtrArray *shown, const struct finding *finding)
{
    if (finding->severity == SEVERITY_PROBLEM)
        return shown->len < MOST_PROBLEMS;
    return shown->len < FEW_FINDINGS &&
           !g_ptr_array_find_with_equal_func(shown, finding, same_rule, NULL);
}

/* "failed (2), cpu_copy", for g_free(). */
static char *list_rules(const GPtrArray *findings)
{
    g_autoptr(GPtrArray) rules = groups_of(findings, hash_rule, same_rule);
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < rules->len; i++) {
        const GPtrArray *alike = rules->pdata[i];
        g_string_append_printf(list, "%s%s", i ? ", " : "",
                               ((struct finding *)alike->pdata[0])->id);
        if (alike->len > 1)
            g_string_append_printf(list, " (%u)", alike->len);
    }
    return g_string_free(list, false);
}

void text_brief_findings(struct screen *screen, const GPtrArray *findings)
{
    g_autoptr(GPtrArray) shown = g_ptr_array_new();
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    for (guint i = 0; i < findings->len; i++)
        g_ptr_array_add(fits_in_brief(shown, findings->pdata[i]) ? shown : others,
                        findings->pdata[i]);
    print_findings(screen, shown, false);

    g_autofree char *rules = list_rules(others);
    if (others->len)
        screen_paragraph(screen, STYLE_DIM, 0, "-v shows the details, and %s: %s.",
                         format_counted(others->len, "more finding").text, rules);
    else
        screen_paragraph(screen, STYLE_DIM, 0, "-v shows the details.");
}
