/* How a transition ended, and which stage has most of its time. */
#include "analysis/describe/describe.h"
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

static const struct {
    const char *limit, *culprit, *spent_on, *remedy;
} transfer_limits[] = {
    {TRANSFER_LIMIT_NETWORK, "The network or the registry", "waiting for bytes to pass",
     "Use a registry or a mirror near the node, and free the server's cache before its snapshot."},
    {TRANSFER_LIMIT_CPU, "The CPU", "on a core or waiting for one",
     "Give ckscope more cores: it compresses, encrypts and checks on all that it may use."},
    {TRANSFER_LIMIT_DISK, "The disk", "waiting for the snapshot's folder",
     "Keep the snapshot on a faster disk, or on tmpfs if the host has the memory."},
};

static bool transfer_held_back(const struct subject *subject, struct finding *finding)
{
    const struct transition *transition = subject->transition;
    const struct event_transfer *transfer = &transition->transfer;
    struct transfer_limit limit = transfer_limit(transfer);
    if (transition->status != OPERATION_OK || !limit.name ||
        transfer->duration_ns < LEAST_TRANSITION_NS)
        return false;
    size_t found = 0;
    while (!g_str_equal(transfer_limits[found].limit, limit.name))
        found++;
    bool sends = transition->command == TRANSITION_PUSH;
    uint64_t bytes = sends ? transfer->sent_bytes : transfer->received_bytes;
    double rate = rate_of(bytes, (int64_t)transfer->duration_ns);
    finding_say(finding, "%s held the %s back: its threads spent %s of their time %s.",
                transfer_limits[found].culprit, sends ? STAGE_UPLOAD : STAGE_FETCH,
                format_share(limit.share).text, transfer_limits[found].spent_on);
    finding_say(finding, "It moved %s in %s, at %s, for %s of data.", format_bytes(bytes).text,
                format_duration((int64_t)transfer->duration_ns).text, format_rate(rate).text,
                format_bytes(transfer->data_bytes).text);
    if (transfer->reused_bytes)
        finding_say(finding, "Of that data, %s was there already.",
                    format_bytes(transfer->reused_bytes).text);
    finding_advise(finding, "%s", transfer_limits[found].remedy);
    finding_cite(finding, "transfer_ns", UNIT_NS, transfer->duration_ns);
    finding_cite(finding, "transfer_rate", UNIT_RATE, rate);
    finding->weight =
        transition->duration_ns + 1; /* ahead of the longest stage, which it explains */
    finding->variant = (int64_t)found << 1 | sends;
    return true;
}

const struct rule transition_rules[] = {
    {"transition_failed", SEVERITY_PROBLEM, SCOPE_TRANSITION, transition_failed},
    {"transition_unfinished", SEVERITY_PROBLEM, SCOPE_TRANSITION, transition_unfinished},
    {"transfer_limit", SEVERITY_ADVICE, SCOPE_TRANSITION, transfer_held_back},
    {"dominant_stage", SEVERITY_ADVICE, SCOPE_TRANSITION, dominant_stage},
    {0},
};
