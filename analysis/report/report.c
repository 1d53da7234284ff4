#include "analysis/report/report.h"

#include "analysis/timeline/swaps.h"

#include "common/error.h"

struct report *report_new(struct timeline *timeline)
{
    struct report *report = g_new0(struct report, 1);
    report->timeline = timeline;
    report->series = series_find(timeline);
    report->transition_series = transition_series_find(timeline);
    report->rank_groups = rank_groups_find(timeline);
    report->cost_models = cost_models_fit(timeline);
    report->findings = findings_derive(timeline, report->rank_groups);
    report->predictions = g_array_new(false, false, sizeof(struct prediction));
    return report;
}

struct report *report_load_selection(const char *folder, enum load_detail detail,
                                     struct selection selection, GError **error)
{
    struct timeline *timeline = timeline_load(folder, detail, selection, error);
    if (!timeline)
        return NULL;
    struct report *report = report_new(timeline);
    report->selection = selection;
    return report;
}

struct report *report_load(const char *folder, enum load_detail detail, GError **error)
{
    return report_load_selection(folder, detail, (struct selection){0}, error);
}

void report_free(struct report *report)
{
    if (!report)
        return;
    g_clear_pointer(&report->verdict, gate_verdict_free);
    g_clear_pointer(&report->histories, g_ptr_array_unref);
    g_array_unref(report->predictions);
    g_ptr_array_unref(report->findings);
    g_ptr_array_unref(report->cost_models);
    g_ptr_array_unref(report->rank_groups);
    g_ptr_array_unref(report->transition_series);
    g_ptr_array_unref(report->series);
    timeline_free(report->timeline);
    g_free(report);
}

bool report_predict(struct report *report, uint64_t device_bytes, GError **error)
{
    if (!report->cost_models->len)
        return fail(error, "nothing to predict from: the trace has no finished checkpoint or "
                           "restore of a traced target; make one with `ckscope probe --size "
                           "1G,2G,4G`");
    for (guint i = 0; i < report->cost_models->len; i++) {
        struct prediction prediction =
            cost_model_predict(report->cost_models->pdata[i], device_bytes);
        g_array_append_val(report->predictions, prediction);
    }
    return true;
}

void report_add_history(struct report *report)
{
    report->histories = server_histories_find(report->timeline);
}

void report_judge(struct report *report, struct gate gate)
{
    report->verdict = gate_judge(gate, report->timeline, report->findings);
}

static struct short_text describe_swaps(const struct report *report)
{
    struct selection selection = report->selection;
    g_autoptr(GPtrArray) swaps = swaps_find(report->timeline);
    struct short_text start = format_time(report->timeline->origin_unix_ns);
    if (swaps->len == selection.last)
        return swaps->len == 1 ? format_text("The last swap, at %s", start.text)
                               : format_text("The last %u swaps, from %s", swaps->len, start.text);
    if (selection.since_unix_ns)
        return format_text("%s since %s", format_counted(swaps->len, "swap").text,
                           format_time(selection.since_unix_ns).text);
    return format_text("%s%s, from %s", selection.labels ? "" : "The whole trace: ",
                       format_counted(swaps->len, "swap").text, start.text);
}

struct short_text describe_selection(const struct report *report)
{
    if (selection_is_whole(report->selection))
        return (struct short_text){""};
    if (!report->selection.labels)
        return describe_swaps(report);
    char labels[LABELS_TEXT_MAX + 1];
    labels_format(report->selection.labels, labels);
    return format_text("%s; only servers with %s", describe_swaps(report).text, labels);
}
