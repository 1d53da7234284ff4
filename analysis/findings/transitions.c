/* How a transition ended, and which stage has most of its time. */
#include "analysis/describe_transition.h"
#include "analysis/findings/rule.h"

/* A shorter transition is not worth advice. */
#define LEAST_TRANSITION_NS (100 * NS_PER_MS)

static void cite_transition(const struct transition *transition, const struct stage *stage,
                            struct finding *finding)
{
    finding_cite(finding, "stage_ns", UNIT_NS, stage->duration_ns);
    finding_cite(finding, "duration_ns", UNIT_NS, transition->duration_ns);
    finding->worst_stage = stage;
    finding->weight = transition->duration_ns;
    finding->variant = (int64_t)g_str_hash(stage->name) << 8 | (uint8_t)transition->command;
}

/* Defers to the finding of an operation that did not succeed. False if all of them did. */
static bool blame_operation(const struct transition *transition, struct finding *finding)
{
    for (guint i = 0; i < transition->operations->len; i++) {
        const struct operation *operation = transition->operations->pdata[i];
        if (operation->status == OPERATION_OK)
            continue;
        finding_advise(finding, "See the finding on the %s of %s.", action_name(operation->action),
                       describe_process(operation->target).text);
        return true;
    }
    return false;
}

static bool transition_failed(const struct subject *subject, struct finding *finding)
{
    const struct transition *transition = subject->transition;
    if (transition->status != OPERATION_FAILED)
        return false;
    const struct stage *stage = transition_stopped_in(transition);
    finding_say(finding, "The %s of %s failed in its %s stage, after %s%s%s.",
                transition_command_name(transition->command), describe_server(transition).text,
                stage->name, format_duration(transition->duration_ns).text,
                *transition->cause ? ": " : "", transition->cause);
    if (!blame_operation(transition, finding))
        finding_advise(finding, "Remove that cause, and run it again.");
    cite_transition(transition, stage, finding);
    return true;
}

static bool transition_unfinished(const struct subject *subject, struct finding *finding)
{
    const struct transition *transition = subject->transition;
    if (transition->status != OPERATION_UNFINISHED)
        return false;
    const struct stage *stage = transition_stopped_in(transition);
    finding_say(finding, "The %s of %s is unfinished after at least %s, in its %s stage: %s.",
                transition_command_name(transition->command), describe_server(transition).text,
                format_duration(transition->duration_ns).text, stage->name,
                transition->from_marks ? "it still runs, or CRIU failed, which no hook tells"
                                       : "the command still runs, or it was killed");
    if (!blame_operation(transition, finding))
        finding_advise(finding, "%s",
                       transition->from_marks
                           ? "If CRIU has ended, its log names the cause."
                           : "If it has ended, `ckscope status PID` shows the state of each rank.");
    cite_transition(transition, stage, finding);
    return true;
}

static const struct stage *longest_named(const struct transition *transition, const char *name)
{
    const struct stage *longest = NULL;
    for (guint i = 0; i < transition->stages->len; i++) {
        const struct stage *stage = &g_array_index(transition->stages, struct stage, i);
        if (g_str_equal(stage->name, name) &&
            (!longest || stage->duration_ns > longest->duration_ns))
            longest = stage;
    }
    return longest;
}

static bool dominant_stage(const struct subject *subject, struct finding *finding)
{
    const struct transition *transition = subject->transition;
    if (transition->status != OPERATION_OK || transition->duration_ns < LEAST_TRANSITION_NS)
        return false;
    g_autoptr(GArray) sums = stage_sums(transition);
    const struct stage *longest = &g_array_index(sums, struct stage, 0);
    for (guint i = 1; i < sums->len; i++)
        if (g_array_index(sums, struct stage, i).duration_ns > longest->duration_ns)
            longest = &g_array_index(sums, struct stage, i);

    struct short_text moved = describe_stage(transition, longest);
    finding_say(finding, "The longest stage of the %s of %s is %s: %s, %s of the %s%s%s%s%s.",
                transition_command_name(transition->command), describe_server(transition).text,
                longest->name, format_duration(longest->duration_ns).text,
                format_share(share_of(longest->duration_ns, transition->duration_ns)).text,
                format_duration(transition->duration_ns).text, describe_until(transition),
                *moved.text ? " (" : "", moved.text, *moved.text ? ")" : "");
    finding_advise(finding, "%s", remedy_for_stage(transition, longest->name));
    cite_transition(transition, longest, finding);
    finding->worst_stage = longest_named(transition, longest->name); /* the sums do not last */
    return true;
}

const struct rule transition_rules[] = {
    {"transition_failed", SEVERITY_PROBLEM, SCOPE_TRANSITION, transition_failed},
    {"transition_unfinished", SEVERITY_PROBLEM, SCOPE_TRANSITION, transition_unfinished},
    {"dominant_stage", SEVERITY_ADVICE, SCOPE_TRANSITION, dominant_stage},
    {0},
};
