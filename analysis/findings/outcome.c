/* Operations that failed, never ended, or lost their caller. */
#include "analysis/findings/causes.h"
#include "common/cuda_checkpoint.h"

static bool failed_with(const struct operation *operation, enum cuda_result result)
{
    return operation->status == OPERATION_FAILED && operation->result == (int32_t)result;
}

static enum cuda_process_state state_needed(enum action action)
{
    if (action == ACTION_LOCK)
        return CUDA_STATE_RUNNING;
    return action == ACTION_RESTORE ? CUDA_STATE_CHECKPOINTED : CUDA_STATE_LOCKED;
}

static bool timed_out(const struct operation *operation)
{
    return operation->action == ACTION_LOCK && failed_with(operation, CUDA_RESULT_NOT_READY);
}

static bool out_of_order(const struct operation *operation)
{
    return failed_with(operation, CUDA_RESULT_ILLEGAL_STATE) && !operation->toggle &&
           !operation->custom_storage && !refused_after_oom(operation) &&
           operation->state_before != (int32_t)state_needed(operation->action);
}

static void cite_outcome(const struct operation *operation, struct finding *finding)
{
    if (operation->status == OPERATION_FAILED)
        finding_cite(finding, "result", UNIT_NUMBER, operation->result);
    finding_stake_whole(finding, operation);
    finding->variant = (int64_t)operation->result * (ACTION_QUERY + 1) + operation->action;
}

/* Failures with one result may have different causes, and so different remedies. */
static void keep_apart(struct finding *finding, unsigned cause)
{
    finding->variant = finding->variant * CAUSES_MAX + cause;
}

static bool lock_timeout(const struct subject *subject, struct finding *finding)
{
    const struct operation *operation = subject->operation;
    if (!timed_out(operation))
        return false;
    finding_say(finding,
                "The lock of %s timed out after %s with %s; its timeout was %u ms. The process "
                "keeps running.",
                describe_process(operation->target).text,
                format_duration(operation->duration_ns).text,
                cuda_result_label(operation->result).text, operation->timeout_ms);
    finding->inference = "Work that was queued on the GPU had not finished.";
    if (operation->history.suspended_peer)
        say_suspended_peer(operation, finding);
    finding_advise(finding, "Stop sending requests and let running kernels end before the lock, "
                            "or give it a longer timeout. A kernel that never ends, such as a "
                            "collective that waits for a locked rank, blocks every lock.");
    cite_outcome(operation, finding);
    finding_cite(finding, "timeout_ns", UNIT_NS, (double)operation->timeout_ms * NS_PER_MS);
    return true;
}

static bool wrong_order(const struct subject *subject, struct finding *finding)
{
    const struct operation *operation = subject->operation;
    if (!out_of_order(operation))
        return false;
    const char *state = process_state_name(operation->state_before);
    finding_say(finding,
                "Wrong order: the %s of %s was refused with %s. It needs a %s process%s%s.",
                action_name(operation->action), describe_process(operation->target).text,
                cuda_result_label(operation->result).text,
                process_state_name(state_needed(operation->action)),
                state ? ", and this one was " : "", state ? state : "");
    bool is_midway = operation->state_before == CUDA_STATE_CHECKPOINTING ||
                     operation->state_before == CUDA_STATE_RESTORING;
    if (is_midway)
        finding_advise(finding, "With custom storage, a checkpoint or a restore ends only when its "
                                "caller has called cuCheckpointOperationComplete.");
    else
        finding_advise(finding,
                       "The order is lock, checkpoint, restore, unlock. Ask for the state "
                       "first where it is in doubt: `cuda-checkpoint --get-state --pid PID`.");
    cite_outcome(operation, finding);
    keep_apart(finding, is_midway);
    return true;
}

static bool failed(const struct subject *subject, struct finding *finding)
{
    const struct operation *operation = subject->operation;
    if (operation->status != OPERATION_FAILED || timed_out(operation) || out_of_order(operation) ||
        store_stopped(operation))
        return false;
    finding_say(finding, "The %s of %s failed with %s after %s.", action_name(operation->action),
                describe_process(operation->target).text, cuda_result_label(operation->result).text,
                format_duration(operation->duration_ns).text);
    cite_outcome(operation, finding);

    const struct call *call = &operation->first_failure;
    if (call->kind != CALL_NONE) {
        finding_say(finding, "The first call to fail beneath it was %s, with %s.",
                    call_label(call->kind, call->subject).text, describe_call_failure(call).text);
        finding_cite(finding, "errno", UNIT_NUMBER, call->error);
        finding_cite(finding, "rm_status", UNIT_NUMBER, call->status);
    } else if (operation->target_traced && !operation->custom_storage) {
        finding_say(finding, "No traced call failed beneath it.");
    }
    if (operation->state_after == CUDA_STATE_FAILED)
        finding_say(finding, "The driver now holds the process as failed.");
    keep_apart(finding, explain_failure(operation, finding));
    return true;
}

static bool awaits_custom_caller(const struct operation *operation)
{
    return operation->custom_storage && !operation->exit;
}

static bool unfinished(const struct subject *subject, struct finding *finding)
{
    const struct operation *operation = subject->operation;
    if (operation->status != OPERATION_UNFINISHED || store_stopped(operation))
        return false;
    cite_outcome(operation, finding);
    /* Custom storage's causes are numbered downwards, so that none shares a number with another. */
    if (awaits_custom_caller(operation))
        keep_apart(finding, CAUSES_MAX - 1 - explain_custom_storage_unfinished(operation, finding));
    else
        keep_apart(finding, explain_unfinished(operation, finding));
    return true;
}

static bool caller_left(const struct subject *subject, struct finding *finding)
{
    const struct operation *operation = subject->operation;
    if (!operation->caller_left)
        return false;
    int32_t state = operation->state_after, pid = operation->target->pid;
    bool stays = (state == CUDA_STATE_LOCKED || state == CUDA_STATE_CHECKPOINTED) &&
                 !operation->history.ran_later;
    finding_say(finding,
                "The caller of the %s of %s went away before the reply, which came after %s.",
                action_name(operation->action), describe_process(operation->target).text,
                format_duration(operation->duration_ns).text);
    finding->inference = "A checkpointer's timeout killed it. The target carries on regardless.";
    if (stays) {
        finding_say(finding, "The process was left %s, and is not seen to run again.",
                    process_state_name(state));
        finding_advise(finding, "Bring it back with `ckscope resume %d`.", pid);
    } else {
        finding->severity = SEVERITY_NOTE;
    }
    finding_advise(finding, "Give the checkpointer more than %s for this step (CRIU: --timeout).",
                   format_duration(operation->duration_ns).text);
    finding_stake_whole(finding, operation);
    finding->variant = stays;
    return true;
}

const char *operation_cause(const struct operation *operation)
{
    if (store_stopped(operation))
        return "store";
    if (operation->status == OPERATION_UNFINISHED)
        return awaits_custom_caller(operation) ? "custom_storage"
                                               : unfinished_cause_name(unfinished_cause(operation));
    if (timed_out(operation))
        return "lock_timeout";
    return out_of_order(operation) ? "wrong_order" : failure_cause_name(failure_cause(operation));
}

const struct rule outcome_rules[] = {
    {"failed", SEVERITY_PROBLEM, SCOPE_OPERATION, failed},
    {"unfinished", SEVERITY_PROBLEM, SCOPE_OPERATION, unfinished},
    {"caller_left", SEVERITY_PROBLEM, SCOPE_OPERATION, caller_left},
    {"lock_timeout", SEVERITY_PROBLEM, SCOPE_OPERATION, lock_timeout},
    {"wrong_order", SEVERITY_PROBLEM, SCOPE_OPERATION, wrong_order},
    {0},
};
