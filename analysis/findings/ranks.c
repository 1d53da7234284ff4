/* How the ranks of one server shared the time. */
#include "analysis/findings/rule.h"

static void explain_copies_in_turn(const struct rank_group *group, struct finding *finding)
{
    finding_say(finding, "The %ss of %u ranks overlapped, but their copies ran in turn: %s in all.",
                action_name(group->action), group->operations->len,
                format_duration(group->wall_ns).text);
    finding_advise(finding, "Look for what they share and only one can use at a time: a GPU, a "
                            "lock, or a CPU.");
    finding->variant = 1;
}

static void explain_asked_in_turn(const struct rank_group *group, struct finding *finding)
{
    finding_say(finding, "The %ss of %u ranks ran in turn: %s in all, where the slowest took %s.",
                action_name(group->action), group->operations->len,
                format_duration(group->wall_ns).text, format_duration(group->longest_ns).text);
    const struct operation *first = group->operations->pdata[0];
    if (first->transition && !first->transition->from_marks)
        finding_advise(finding, "They were asked at once, so see whether they had a CPU each.");
    else
        finding_advise(finding,
                       "Lock every rank, then checkpoint or restore them at once, each from "
                       "a thread or process of its own, as `ckscope suspend`, `resume`, "
                       "`snapshot` and `restore` do. CPUs and memory bandwidth decide "
                       "how near the whole comes to the slowest rank.");
}

static bool ranks_in_turn(const struct subject *subject, struct finding *finding)
{
    const struct rank_group *group = subject->group;
    if (!group->in_turn || group->operations->len - group->failed - group->unfinished < 2)
        return false;
    if (group->copied_in_turn)
        explain_copies_in_turn(group, finding);
    else
        explain_asked_in_turn(group, finding);
    finding_cite(finding, "ranks", UNIT_NUMBER, group->operations->len);
    finding_cite(finding, "wall_ns", UNIT_NS, group->wall_ns);
    finding_cite(finding, "longest_ns", UNIT_NS, group->longest_ns);
    g_ptr_array_extend(finding->operations, group->operations, NULL, NULL);
    finding->weight =
        group->wall_ns -
        (group->copied_in_turn ? group->wall_ns / group->operations->len : group->longest_ns);
    return true;
}

static bool straggler(const struct subject *subject, struct finding *finding)
{
    const struct rank_group *group = subject->group;
    const struct operation *rank = group->straggler;
    if (!rank)
        return false;
    finding_say(finding, "The straggler among %u ranks is %s: its %s took %s, the others' %s.",
                group->operations->len, describe_process(rank->target).text,
                action_name(group->action), format_duration(rank->duration_ns).text,
                format_duration(group->others_ns).text);
    if (group->straggler_is_slow) {
        if (rank->bytes)
            finding_say(finding, "It copied %s of the bytes.",
                        format_share(share_of(rank->bytes, group->bytes)).text);
        finding_advise(finding,
                       "The server waits for its slowest rank. Compare that one's bytes, "
                       "phases, NUMA node and CPUs with the others': `ckscope report -v`.");
    } else {
        finding_say(finding, "It started %s after the first, and ran on alone for %s.",
                    format_duration(rank->start_ns - group->start_ns).text,
                    format_duration(group->waited_ns).text);
        finding_advise(finding, "The server waits for its last rank. Have the checkpointer ask "
                                "every rank at the same time.");
    }
    finding_cite(finding, "longest_ns", UNIT_NS, group->longest_ns);
    finding_cite(finding, "others_ns", UNIT_NS, group->others_ns);
    finding_cite(finding, "waited_ns", UNIT_NS, group->waited_ns);
    g_ptr_array_add(finding->operations, (void *)rank);
    finding->weight = group->waited_ns;
    return true;
}

const struct rule rank_rules[] = {
    {"ranks_in_turn", SEVERITY_ADVICE, SCOPE_RANKS, ranks_in_turn},
    {"straggler", SEVERITY_ADVICE, SCOPE_RANKS, straggler},
    {0},
};
