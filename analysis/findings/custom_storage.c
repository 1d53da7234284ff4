/* Operations whose caller copies. The causes are those of NVIDIA's documentation. */
#include "analysis/findings/causes.h"
#include "common/cuda_checkpoint.h"

#define FIRST_SERIES_WITH_CUSTOM_STORAGE 615
#define COMPLETE "cuCheckpointOperationComplete"

static int64_t completing_ns(const struct operation *operation)
{
    return operation_last_phase(operation)->duration_ns;
}

static bool custom_storage(const struct subject *subject, struct finding *finding)
{
    const struct operation *operation = subject->operation;
    if (!operation->custom_storage || !operation_copied(operation))
        return false;
    int64_t copy_ns = phase_sum(operation, PHASE_COPY).duration_ns;
    int64_t both_ns = copy_ns + completing_ns(operation);
    finding_say(finding,
                "The %s used custom storage: its caller moved %s of %s at %s or more, in %s of its "
                "own and %s in " COMPLETE ", which waits for queued copies.",
                action_name(operation->action), format_bytes(operation->bytes).text,
                format_counted(operation->mapped_devices, "GPU").text,
                format_rate(rate_of(operation->bytes, both_ns)).text, format_duration(copy_ns).text,
                format_duration(completing_ns(operation)).text);
    finding_advise(finding, "The caller and its storage set that pace, so boost and the store "
                            "change nothing: have it copy through pinned buffers, beside its I/O.");
    finding_stake(finding, "copy_ns", copy_ns, operation);
    finding_cite(finding, "complete_ns", UNIT_NS, completing_ns(operation));
    finding->weight = both_ns;
    finding->variant = operation->action;
    return true;
}

static const char *remedy_for_completion(int32_t result)
{
    if (result == CUDA_RESULT_STREAM_CAPTURE_UNSUPPORTED)
        return "End the capture on the streams that the driver gave, and call it again.";
    return "Do not trust what was copied. See with `ckscope status` whether the target is still "
           "there, and in which state, and look for NVRM and Xid lines in the kernel's log "
           "(dmesg).";
}

static const char *remedy_for_mapping(const struct operation *operation)
{
    const struct caller *caller = operation->caller;
    unsigned long series = g_ascii_strtoull(caller->process->driver, NULL, 10);
    bool is_refused = operation->result == CUDA_RESULT_INVALID_VALUE ||
                      operation->result == CUDA_RESULT_NOT_SUPPORTED;
    if (operation->result == CUDA_RESULT_INVALID_CONTEXT)
        return "Custom storage needs the caller to retain the primary context of every GPU that "
               "the target uses: cuDevicePrimaryCtxRetain.";
    if (operation->result == CUDA_RESULT_NOT_INITIALIZED && !caller->made_contact)
        return "Custom storage needs cuInit in the caller. If it had that, the target holds no "
               "GPU: see `ckscope doctor --pid`.";
    if (is_refused && series && series < FIRST_SERIES_WITH_CUSTOM_STORAGE)
        return "Custom storage needs driver 615 (CUDA 13.4). Before that, its argument must be "
               "NULL.";
    if (is_refused && caller->target_pid == caller->process->pid)
        return "A process cannot be its own caller with custom storage: call from another.";
    return NULL;
}

bool explain_custom_storage_failure(const struct operation *operation, struct finding *finding)
{
    if (operation->custom_storage == CUSTOM_STORAGE_COMPLETING) {
        finding_say(finding, "That came from " COMPLETE ", after the caller's copy.");
        finding_advise(finding, "%s", remedy_for_completion(operation->result));
        return true;
    }
    bool was_asked = operation->caller && operation->caller->custom_storage;
    const char *remedy = was_asked ? remedy_for_mapping(operation) : NULL;
    if (remedy)
        finding_advise(finding, "%s", remedy);
    return remedy;
}

static void explain_unseen_caller(const struct operation *operation, struct finding *finding)
{
    finding_say(finding, "It used custom storage, whose end shows only in the caller's API calls, "
                         "and those were not traced. The time is that of the mapping alone.");
    if (operation->history.completed_later) {
        finding_say(finding, "A later operation shows that it was completed.");
        finding->severity = SEVERITY_NOTE;
    } else {
        finding_advise(finding, "`ckscope status %d` shows whether it was completed.",
                       operation->target->pid);
    }
    finding_advise(finding, "Give the caller the preload too.");
}

unsigned explain_custom_storage_unfinished(const struct operation *operation,
                                           struct finding *finding)
{
    finding_say(finding, "The %s of %s has no end in the trace.", action_name(operation->action),
                describe_process(operation->target).text);
    if (operation->custom_storage == CUSTOM_STORAGE_UNSEEN) {
        explain_unseen_caller(operation, finding);
    } else if (operation->custom_storage == CUSTOM_STORAGE_MAPPED) {
        finding_say(finding,
                    "The driver has mapped its memory for custom storage, and the caller, %s, has "
                    "not called " COMPLETE ": it still copies, or it has ended.",
                    describe_process(operation->caller->process).text);
        finding_advise(finding,
                       "The process stays %s until that call. If the caller is gone, "
                       "restart the process.",
                       process_state_name(operation->state_after));
    } else {
        finding_say(finding, COMPLETE " has not returned.");
        finding_advise(finding,
                       "It waits for the copies that the caller has queued, and then for the "
                       "target: run `ckscope doctor --pid %d`.",
                       operation->caller->target_pid);
    }
    return operation->custom_storage * 2 + operation->history.completed_later;
}

const struct rule custom_storage_rules[] = {
    {"custom_storage", SEVERITY_ADVICE, SCOPE_OPERATION, custom_storage},
    {0},
};
