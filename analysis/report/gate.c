#include "analysis/report/gate.h"

#include "analysis/history/describe_history.h"

/* A run, and whose it is. */
struct culprit {
    const struct server_history *history;
    const struct trend *trend;
    const struct run *run;
};

/* A run without a time (it failed, or an end of it is missing) is worse than a slow one. */
static bool is_worse(const struct run *run, const struct run *other)
{
    return run->timed != other->timed ? other->timed : run->duration_ns > other->duration_ns;
}

static struct culprit find_worst(const GPtrArray *histories)
{
    struct culprit worst = {0};
    for (guint i = 0; i < histories->len; i++) {
        const struct server_history *history = histories->pdata[i];
        for (guint j = 0; j < history->trends->len; j++) {
            const struct trend *trend = history->trends->pdata[j];
            for (guint k = 0; k < trend->runs->len; k++) {
                const struct run *run = &g_array_index(trend->runs, struct run, k);
                if (!worst.run || is_worse(run, worst.run))
                    worst = (struct culprit){history, trend, run};
            }
        }
    }
    return worst;
}

static bool judge_times(GString *reason, const struct timeline *timeline, int64_t max_ns)
{
    g_autoptr(GPtrArray) histories = server_histories_find(timeline);
    struct culprit worst = find_worst(histories);
    const struct run *run = worst.run;
    if (!run)
        return true;
    bool passed = run->timed && run->duration_ns <= max_ns;
    if (!passed)
        g_string_truncate(reason, 0);
    g_string_append_printf(
        reason, "%sthe %s%s of %s at %s%s ", reason->len ? "; " : "", passed ? "slowest, the " : "",
        describe_trend(worst.trend).text, worst.history->name,
        format_time(timeline->origin_unix_ns + run->start_ns).text, passed ? "," : "");
    if (run->status != OPERATION_OK)
        g_string_append(reason, run->status == OPERATION_FAILED ? "failed" : "is unfinished");
    else if (!run->timed)
        g_string_append(reason, "has no known time, as its start is missing");
    else
        g_string_append_printf(reason, "took %s, %s the limit of %s",
                               format_duration(run->duration_ns).text, passed ? "within" : "above",
                               format_duration(max_ns).text);
    return passed;
}

static bool judge_findings(GString *reason, const GPtrArray *findings)
{
    guint problems = 0;
    while (problems < findings->len &&
           ((struct finding *)findings->pdata[problems])->severity == SEVERITY_PROBLEM)
        problems++;
    if (!problems) {
        g_string_append(reason, "no finding is a problem");
        return true;
    }
    const struct finding *first = findings->pdata[0];
    g_string_append_printf(reason, "%s: %s", first->id, first->message);
    if (problems > 1)
        g_string_append_printf(reason, " (and %s)",
                               format_counted(problems - 1, "more problem").text);
    return false;
}

static bool judge_reading(GString *reason, const struct timeline *timeline)
{
    if (timeline->unread)
        g_string_printf(reason, "part of the trace is not judged: %s", timeline->unread);
    return !timeline->unread;
}

struct gate_verdict *gate_judge(struct gate gate, const struct timeline *timeline,
                                const GPtrArray *findings)
{
    GString *reason = g_string_new(NULL);
    bool passed = (!gate.check || judge_findings(reason, findings)) &&
                  (!gate.max_ns || judge_times(reason, timeline, gate.max_ns)) &&
                  judge_reading(reason, timeline);
    struct gate_verdict verdict = {gate, passed, g_string_free(reason, false)};
    return g_memdup2(&verdict, sizeof verdict);
}

void gate_verdict_free(struct gate_verdict *verdict)
{
    g_free(verdict->reason);
    g_free(verdict);
}
