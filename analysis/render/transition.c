#include "analysis/render/transition.h"

#include "analysis/render/json.h"
#include "analysis/render/output.h"
#include "analysis/render/text.h"

bool print_transition(FILE *stream, const char *folder, uint64_t op, int64_t since_unix_ns,
                      bool as_json, bool verbose, GError **error)
{
    struct selection recent = {.since_unix_ns = since_unix_ns};
    g_autoptr(Timeline) timeline = timeline_load(folder, LOAD_TOTALS, recent, error);
    if (!timeline)
        return false;
    if (!timeline_keep_transition(timeline, op))
        return fail(error, "the trace in %s lacks this run's events: check that its disk has room",
                    folder);

    g_autoptr(Report) report = report_new(g_steal_pointer(&timeline));
    if (as_json)
        json_print_report(stream, report);
    else if (verbose)
        text_report(stream, report, true);
    else
        text_transition_report(stream, report);
    return output_finish(stream, "the report", report, error);
}
