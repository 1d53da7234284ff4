/* Operations that failed or never ended. */
#include <errno.h>

#include "analysis/findings/rule.h"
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
           operation->state_before != (int32_t)state_needed(operation->action);
}

static void cite_outcome(const struct operation *operation, struct finding *finding)
{
    if (operation->status == OPERATION_FAILED)
        finding_cite(finding, "result", UNIT_NUMBER, operation->result);
    finding_cite(finding, "duration_ns", UNIT_NS, operation->duration_ns);
    finding->weight = operation->duration_ns;
    finding->variant = (int64_t)operation->result * (ACTION_UNLOCK + 1) + operation->action;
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
    finding_advise(finding, "The order is lock, checkpoint, restore, unlock. Ask for the state "
                            "first where it is in doubt: `cuda-checkpoint --get-state --pid PID`.");
    cite_outcome(operation, finding);
    return true;
}

static const char *remedy_for_failure(const struct operation *operation)
{
    if (operation->result == CUDA_RESULT_OUT_OF_MEMORY || operation->first_failure.error == ENOMEM)
        return operation->action == ACTION_RESTORE
                   ? "Free the GPU's memory: a restore needs as much as the process held."
                   : "A checkpoint needs as much host memory as the process holds on the GPU. "
                     "Raise the memory limit, or free device memory first.";
    switch (operation->result) {
    case CUDA_RESULT_NOT_INITIALIZED:
        return "That process has not initialised CUDA. Name the worker that holds the GPU, not "
               "its parent.";
    case CUDA_RESULT_OPERATING_SYSTEM:
        return "Check that the pid exists in the caller's pid namespace, and that the caller may "
               "open its /proc/PID/fd.";
    case CUDA_RESULT_NOT_SUPPORTED:
        return "The driver lacks this function, or the process uses something that it cannot "
               "save, such as managed or IPC memory. Run `ckscope doctor`.";
    default:
        return "Look for NVRM and Xid lines in the kernel's log (dmesg), and run `ckscope doctor`.";
    }
}

static bool failed(const struct subject *subject, struct finding *finding)
{
    const struct operation *operation = subject->operation;
    if (operation->status != OPERATION_FAILED || timed_out(operation) || out_of_order(operation))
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
    } else if (operation->target_traced) {
        finding_say(finding, "No traced call failed beneath it.");
    }
    if (operation->state_after == CUDA_STATE_FAILED)
        finding_say(finding, "The driver now holds the process as failed.");
    finding_advise(finding, "%s", remedy_for_failure(operation));
    return true;
}

static void say_how_far(const struct operation *operation, struct finding *finding)
{
    const struct phase *phase = operation_last_phase(operation);
    if (phase) {
        finding_say(finding, "It was in its %s phase, with %s copied so far.",
                    phase_kind_name(phase->kind), format_bytes(operation->bytes).text);
        finding_cite(finding, "copied_bytes", UNIT_BYTES, operation->bytes);
    }
    const struct call *call = &operation->last_call;
    if (call->kind != CALL_NONE)
        finding_say(finding, "Its last call, %s, %s.", call_label(call->kind, call->subject).text,
                    call->finished ? "had returned" : "never returned");
}

static bool unfinished(const struct subject *subject, struct finding *finding)
{
    const struct operation *operation = subject->operation;
    if (operation->status != OPERATION_UNFINISHED)
        return false;
    bool died = operation_target_went_away(operation);
    finding_say(finding, "The %s of %s is unfinished after %s%s: %s.",
                action_name(operation->action), describe_process(operation->target).text,
                died ? "" : "at least ", format_duration(operation->duration_ns).text,
                died ? "the target went away without a reply"
                     : "it still runs, it hangs, or it was killed");
    cite_outcome(operation, finding);
    say_how_far(operation, finding);
    if (!died)
        finding_advise(finding, "If pid %d is alive, report again to see whether it moves.",
                       operation->target->pid);
    if (operation->action == ACTION_LOCK && !died)
        finding_advise(finding, "A lock waits for all queued GPU work: give it a timeout.");
    else
        finding_advise(finding, "Look in the kernel's log (dmesg) for the OOM killer and for Xid "
                                "errors, and check the checkpointer's own timeout.");
    return true;
}

const struct rule outcome_rules[] = {
    {"failed", SEVERITY_PROBLEM, SCOPE_OPERATION, failed},
    {"unfinished", SEVERITY_PROBLEM, SCOPE_OPERATION, unfinished},
    {"lock_timeout", SEVERITY_PROBLEM, SCOPE_OPERATION, lock_timeout},
    {"wrong_order", SEVERITY_PROBLEM, SCOPE_OPERATION, wrong_order},
    {0},
};
