/* What every view says of a round of ranks. */
#include "analysis/describe/describe.h"

static const char *describe_order(const struct rank_group *group)
{
    if (group->in_turn)
        return "in turn";
    return group->at_once ? "at once" : "partly at once";
}

struct short_text describe_rank_group(const struct rank_group *group)
{
    struct short_text outcome = {""};
    if (group->failed && group->unfinished)
        outcome = format_text("; %u failed, %u unfinished", group->failed, group->unfinished);
    else if (!rank_group_ok(group))
        outcome = format_text("; %u %s", group->failed + group->unfinished,
                              group->failed ? "failed" : "unfinished");
    else if (group->bytes)
        outcome = format_text(" for %s, %s", format_bytes(group->bytes).text,
                              format_rate(rate_of(group->bytes, group->wall_ns)).text);
    return format_text("The %s of %u ranks, %s: %s%s of wall time%s", action_name(group->action),
                       group->operations->len, describe_order(group),
                       group->unfinished ? "at least " : "", format_duration(group->wall_ns).text,
                       outcome.text);
}
