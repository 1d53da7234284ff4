/* Each server's trends, with all that their plots draw. */
#include "analysis/history/describe_history.h"
#include "analysis/render/html/page.h"

#define MOST_SERVERS 100

static json_t *link_to_run(const struct page *page, const struct run *run)
{
    return run->transition ? link_to_transition(page, run->transition)
                           : link_to_operation(page, run->operation);
}

/* A list for each field, since a trend may have tens of thousands of runs. */
static void put_runs(json_t *object, const struct page *page, const struct trend *trend)
{
    json_t *starts = put_array(object, "starts_ns");
    json_t *durations = put_array(object, "durations_ns"); /* or why its time does not count */
    json_t *indexes = put_array(object, "indexes");
    for (guint i = 0; i < trend->runs->len; i++) {
        const struct run *run = &g_array_index(trend->runs, struct run, i);
        const char *why = run->status == OPERATION_OK ? "not timed" : status_name(run->status);
        const void *item = run->transition ?: (const void *)run->operation;
        json_array_append_new(starts, json_integer(run->start_ns));
        json_array_append_new(durations,
                              run->timed ? json_integer(run->duration_ns) : json_string(why));
        json_array_append_new(indexes, json_integer(index_of(page, item)));
    }
    put_text(object, "kind", trend->is_transition ? "transition" : "operation");
}

/* Each level is given as its start and its median, and lasts until the next. */
static json_t *levels(const struct trend *trend)
{
    json_t *list = json_array();
    const struct shift *shifts = (struct shift *)trend->shifts->data;
    json_int_t start_ns = g_array_index(trend->runs, struct run, 0).start_ns;
    json_int_t first_ns = trend->shifts->len ? shifts[0].before_ns : trend->median_ns;
    if (trend->timed)
        json_array_append_new(list, json_pack("[II]", start_ns, first_ns));
    for (guint i = 0; i < trend->shifts->len; i++)
        json_array_append_new(list, json_pack("[II]", (json_int_t)shifts[i].run->start_ns,
                                              (json_int_t)shifts[i].after_ns));
    return list;
}

static json_t *figures(const struct trend *trend)
{
    json_t *object = json_object();
    put(object, "runs", json_sprintf("%u", trend->runs->len));
    if (!trend->timed)
        return object;
    put_text(object, "median", format_duration(trend->median_ns).text);
    put_text(object, "p95", format_duration(trend->p95_ns).text);
    put_text(object, "worst", format_duration(trend->worst_ns).text);
    put_text(object, "last", format_duration(trend->last_ns).text);
    return object;
}

static void add_event(json_t *events, const struct page *page, enum severity severity,
                      const char *text, const struct run *run)
{
    json_array_append_new(events, json_pack("{ss ss so}", "severity", severity_name(severity),
                                            "text", text, "place", link_to_run(page, run)));
}

static void add_mishaps(json_t *events, const struct page *page, const struct trend *trend,
                        enum operation_status status)
{
    const struct run *last = trend_last_run(trend, status);
    if (last)
        add_event(events, page, SEVERITY_PROBLEM,
                  describe_mishaps(page->report->timeline, trend, status).text, last);
}

static void write_trend(const struct page *page, const struct trend *trend)
{
    json_t *object =
        json_pack("{ss so so sI}", "title", describe_trend(trend).text, "figures", figures(trend),
                  "levels", levels(trend), "p95_ns", (json_int_t)trend->p95_ns);
    put(object, "scale_ns", json_integer(trend->scale_ns));
    if (trend->timed > 1)
        put(object, "badge",
            json_pack("[ss]",
                      severity_name(trend_ratio(trend) > 1 ? SEVERITY_ADVICE : SEVERITY_NOTE),
                      trend_direction(trend)));
    json_t *events = put_array(object, "events");
    for (guint i = 0; i < trend->shifts->len; i++) {
        const struct shift *shift = &g_array_index(trend->shifts, struct shift, i);
        g_autofree char *text = describe_dated_shift(page->report->timeline, shift);
        add_event(events, page, shift_is_slower(shift) ? SEVERITY_ADVICE : SEVERITY_NOTE, text,
                  shift->run);
    }
    add_mishaps(events, page, trend, OPERATION_FAILED);
    add_mishaps(events, page, trend, OPERATION_UNFINISHED);
    put_runs(object, page, trend);
    page_write(page, "trend", object);
}

void history_write(const struct page *page)
{
    const GPtrArray *histories = page->report->histories;
    for (guint i = 0; histories && i < MIN(histories->len, MOST_SERVERS); i++) {
        const struct server_history *history = histories->pdata[i];
        page_write(page, "server",
                   json_pack("{ss ss}", "name", history->name, "period",
                             describe_period(page->report->timeline, history).text));
        for (guint j = 0; j < history->trends->len; j++)
            if (trend_is_shown(history, history->trends->pdata[j]))
                write_trend(page, history->trends->pdata[j]);
    }
}

json_t *page_history(const struct page *page)
{
    const GPtrArray *histories = page->report->histories;
    if (!histories)
        return json_null();
    json_t *object = json_object();
    if (histories->len > MOST_SERVERS)
        put(object, "more",
            json_sprintf("And %s, which `--history -v` shows.",
                         format_counted(histories->len - MOST_SERVERS, "more server").text));
    return object;
}
