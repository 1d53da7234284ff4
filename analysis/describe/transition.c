/* What every view says of a transition. Text from the trace is not escaped. */
#include "analysis/describe/describe.h"

struct short_text describe_server(const struct transition *transition)
{
    if (!transition_acts_on_server(transition))
        return format_text("a snapshot");
    return transition->target.pid ? describe_process(&transition->target) : format_text("a server");
}

struct short_text describe_stage(const struct transition *transition, const struct stage *sum)
{
    if (!sum->bytes)
        return (struct short_text){""};
    const struct stage *stopped_in = transition_stopped_in(transition);
    if (stopped_in && g_str_equal(stopped_in->name, sum->name))
        return format_text("%s", format_bytes(sum->bytes).text); /* they may not all have moved */
    bool restores = g_str_equal(sum->name, STAGE_GPU_RESTORE);
    double copy_rate = 0;
    if (restores || g_str_equal(sum->name, STAGE_GPU_CHECKPOINT))
        copy_rate = transition_copy_rate(transition, restores ? ACTION_RESTORE : ACTION_CHECKPOINT);
    if (copy_rate <= 0)
        return format_text("%s at %s", format_bytes(sum->bytes).text,
                           format_rate(rate_of(sum->bytes, sum->duration_ns)).text);

    const char *place = restores ? " from the store" : " to the store";
    return format_text("%s%s; the copy ran at %s", format_bytes(sum->bytes).text,
                       transition_unstored_copy(transition) ? "" : place,
                       format_rate(copy_rate).text);
}

const char *describe_until(const struct transition *transition)
{
    return transition_reached_answer(transition) ? " to the first answer" : "";
}

struct short_text describe_stop(const struct transition *transition)
{
    const struct stage *stage = transition_stopped_in(transition);
    return stage ? format_text("%s in %s", status_name(transition->status), stage->name)
                 : (struct short_text){""};
}
