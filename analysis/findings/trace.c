/* What the trace lacks, and why. */
#include "analysis/findings/rule.h"
#include "common/cuda_checkpoint.h"

static bool lost_events(const struct subject *subject, struct finding *finding)
{
    uint64_t lost = subject->timeline->lost_events;
    if (!lost)
        return false;
    finding_say(finding,
                "The recording lost %s. Bytes and calls may be undercounted, and an "
                "operation may look unfinished or be missing.",
                describe_loss(subject->timeline).text);
    finding_advise(finding, "Record with `ckscope record`, or give the LTTng channel larger "
                            "buffers: --subbuf-size 4M --num-subbuf 8. For a spool, check the "
                            "free space of its disk.");
    finding_cite(finding, "lost_events", UNIT_NUMBER, lost);
    finding->weight = INT64_MAX;
    return true;
}

static bool start_missing(const struct subject *subject, struct finding *finding)
{
    const struct operation *operation = subject->operation;
    if (!operation->start_missing)
        return false;
    finding_say(finding,
                "The start of the %s of %s is not in the trace: %s is only the rest of "
                "it, so its speed is not judged.",
                action_name(operation->action), describe_process(operation->target).text,
                format_duration(operation->duration_ns).text);
    finding_advise(finding, "Start the session before the operation, and keep all of its chunks.");
    finding_stake_whole(finding, operation);
    return true;
}

/* Without a traced contact, the result tells: libcuda gives these before it asks a target. */
static bool never_reached_target(const struct operation *operation)
{
    const struct caller *caller = operation->caller;
    if (caller && caller->made_contact)
        return !caller->sent_request;
    return operation->status == OPERATION_FAILED &&
           (operation->result == CUDA_RESULT_INVALID_VALUE ||
            operation->result == CUDA_RESULT_NOT_INITIALIZED ||
            operation->result == CUDA_RESULT_NO_DEVICE ||
            operation->result == CUDA_RESULT_INVALID_CONTEXT ||
            operation->result == CUDA_RESULT_OPERATING_SYSTEM ||
            operation->result == CUDA_RESULT_NOT_SUPPORTED);
}

/* Custom storage's phases and bytes come from the caller, and its locks and unlocks have none. */
static bool caller_shows_all(const struct subject *subject)
{
    const struct operation *operation = subject->operation;
    return operation->custom_storage ||
           (subject->settings->custom_storage && !action_copies(operation->action) &&
            operation->status == OPERATION_OK);
}

static bool target_not_traced(const struct subject *subject, struct finding *finding)
{
    const struct operation *operation = subject->operation;
    if (operation->target_traced || operation->conversation_unknown || caller_shows_all(subject) ||
        never_reached_target(operation))
        return false;
    finding_say(finding,
                "The target, pid %d, was not traced: it never loaded the preload, or its events "
                "went elsewhere. The work happens in the target, so there are no phases or "
                "bytes, only the caller's wait.",
                operation->target->pid);
    finding_advise(finding,
                   "Start the server under `ckscope record`, or with libckscope.so in "
                   "LD_PRELOAD. `ckscope doctor --pid %d` shows whether a running one has it.",
                   operation->target->pid);
    finding_stake_whole(finding, operation);
    return true;
}

static bool unknown_conversation(const struct subject *subject, struct finding *finding)
{
    const struct operation *operation = subject->operation;
    if (!operation->conversation_unknown || caller_shows_all(subject))
        return false;
    const char *driver = operation_driver(operation);
    finding_say(finding,
                "The conversation between caller and target is not the one that ckscope knows "
                "(driver %s), so it cannot tell where an operation starts in the target. Only "
                "API calls and the staging buffer's mapping were traced: copies, ioctls, bytes "
                "copied and the phases around them are missing.",
                *driver ? driver : "unknown");
    finding_advise(finding, "The times of the API calls still hold. For the rest, use a ckscope "
                            "that knows this driver; docs/compatibility.md lists the tried ones.");
    finding_stake_whole(finding, operation);
    finding_cite(finding, "staging_bytes", UNIT_BYTES, operation->staging_bytes);
    return true;
}

const struct rule trace_rules[] = {
    {"lost_events", SEVERITY_PROBLEM, SCOPE_TRACE, lost_events},
    {"start_missing", SEVERITY_PROBLEM, SCOPE_OPERATION, start_missing},
    {"target_not_traced", SEVERITY_PROBLEM, SCOPE_OPERATION, target_not_traced},
    {"unknown_conversation", SEVERITY_PROBLEM, SCOPE_OPERATION, unknown_conversation},
    {0},
};
