#include "analysis/history/describe_history.h"

struct short_text describe_period(const struct timeline *timeline,
                                  const struct server_history *history)
{
    int64_t first_ns = INT64_MAX, last_ns = 0;
    for (guint i = 0; i < history->trends->len; i++) {
        const GArray *runs = ((struct trend *)history->trends->pdata[i])->runs;
        first_ns = MIN(first_ns, g_array_index(runs, struct run, 0).start_ns);
        last_ns = MAX(last_ns, g_array_index(runs, struct run, runs->len - 1).start_ns);
    }
    return format_text("%s to %s", format_time(timeline->origin_unix_ns + first_ns).text,
                       format_time(timeline->origin_unix_ns + last_ns).text);
}

struct short_text describe_trend(const struct trend *trend)
{
    return format_text("%s%s", trend->is_transition ? "whole " : "", trend->name);
}

char *describe_shift(const struct shift *shift)
{
    return g_strdup_printf(
        "%s to %s, %+.0f%%%s%s", format_duration(shift->before_ns).text,
        format_duration(shift->after_ns).text,
        100 * share_of(shift->after_ns - shift->before_ns, MAX(shift->before_ns, 1)),
        *shift->cause ? ": " : "", shift->cause);
}

char *describe_dated_shift(const struct timeline *timeline, const struct shift *shift)
{
    g_autofree char *change = describe_shift(shift);
    return g_strdup_printf("Changed at %s, %s: %s",
                           format_time(timeline->origin_unix_ns + shift->run->start_ns).text,
                           shift_is_slower(shift) ? "slower" : "faster", change);
}

struct short_text describe_mishaps(const struct timeline *timeline, const struct trend *trend,
                                   enum operation_status status)
{
    unsigned count = status == OPERATION_FAILED ? trend->failed : trend->unfinished;
    if (!count)
        return (struct short_text){""};
    const struct run *last = trend_last_run(trend, status);
    return format_text("%u %s, %sat %s", count, status_name(status), count > 1 ? "the last " : "",
                       format_time(timeline->origin_unix_ns + last->start_ns).text);
}

bool trend_is_shown(const struct server_history *history, const struct trend *trend)
{
    for (guint i = 0; trend->is_minor && i < history->trends->len; i++)
        if (!((struct trend *)history->trends->pdata[i])->is_minor)
            return false;
    return true;
}
