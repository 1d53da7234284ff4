/* Why an operation failed. docs/driver.md says which causes were seen, and which are reported. */
#include <errno.h>

#include "analysis/findings/causes.h"
#include "common/cuda_checkpoint.h"

#define SHARED_MEMORY                                                                              \
    "GPU memory that is shared between processes (CUDA IPC, exported handles, NCCL's buffers)"
#define UNSHARE "Close IPC handles and destroy NCCL communicators before the lock"
#define WHOLE_MAP                                                                                  \
    "A device map needs a pair for every GPU that the process could see, also for those that "     \
    "stay or that it did not use, and each new GPU must be of the old one's type."

/* Returns whether the cause fits, and only then adds to the finding. */
typedef bool cause(const struct operation *operation, struct finding *finding);

static bool target_answered(const struct operation *operation)
{
    return operation->target_traced || (operation->caller && operation->caller->sent_request);
}

/* Whether libcuda in the caller gave the result. In an unknown conversation, nobody can tell. */
static bool caller_answered(const struct operation *operation)
{
    const struct caller *caller = operation->caller;
    return caller && !target_answered(operation) && !operation->conversation_unknown &&
           (!caller->made_contact || caller->contact.step != CONTACT_DONE);
}

bool refused_after_oom(const struct operation *operation)
{
    return operation->history.restore_ran_out && !operation->history.restored_later &&
           target_answered(operation) &&
           (operation->result == CUDA_RESULT_OPERATING_SYSTEM ||
            operation->result == CUDA_RESULT_ILLEGAL_STATE);
}

static bool refused_open(const struct operation *operation, struct finding *finding)
{
    int error = operation->caller ? operation->caller->contact.error : 0;
    if (!error || target_answered(operation))
        return false;
    finding_say(finding, "The caller could not %s the target's pipes in /proc/%d/fd: %s.",
                operation->caller->contact.step == CONTACT_OPEN ? "open" : "use",
                operation->caller->target_pid, g_strerror(error));
    finding_cite(finding, "errno", UNIT_NUMBER, error);
    if (error == EACCES || error == EPERM)
        finding_advise(finding, "Run the caller as the target's user, or as root; in a container, "
                                "root also needs CAP_SYS_PTRACE.");
    else if (error == EMFILE || error == ENFILE)
        finding_advise(finding, "Raise the caller's limit of open files (ulimit -n).");
    else
        finding_advise(finding, "Either the target has just ended, or it has closed the driver's "
                                "files, as a program does that closes all it does not know.");
    return true;
}

static bool ruined(const struct operation *operation, struct finding *finding)
{
    if (!refused_after_oom(operation))
        return false;
    finding_say(finding, "The target itself refused, after a restore that ran out of GPU memory.");
    finding->inference = "That restore left the driver's state half rebuilt.";
    finding_advise(finding, "No retry helps, though the state still reads checkpointed: restart "
                            "the process, or restore it from an image.");
    return true;
}

static bool out_of_memory(const struct operation *operation, struct finding *finding)
{
    if (operation->result != CUDA_RESULT_OUT_OF_MEMORY && operation->first_failure.error != ENOMEM)
        return false;
    if (operation->action != ACTION_RESTORE) {
        finding_advise(finding, "A checkpoint needs as much host memory as the process holds on "
                                "the GPU. Raise the memory limit, or free device memory first.");
    } else if (operation->result != CUDA_RESULT_OUT_OF_MEMORY) {
        finding_advise(finding, "The kernel refused host memory: raise the memory limit, and see "
                                "ulimit -v and -l.");
    } else {
        finding_advise(finding, "Free the GPU's memory before a restore: it needs as much as the "
                                "process held. `ckscope resume` checks that first.");
        if (!operation->history.restored_later)
            finding_advise(finding, "Expect to restart this process: driver 580 refuses every "
                                    "later restore of it.");
    }
    return true;
}

static bool no_driver_thread(const struct operation *operation, struct finding *finding)
{
    if (operation->result != CUDA_RESULT_NOT_INITIALIZED || target_answered(operation))
        return false;
    finding_say(finding, "The driver found no thread of its own in that process.");
    finding_advise(finding,
                   "Either it has not initialised CUDA, as a launcher has not: name the worker "
                   "that holds the GPU. Or it is a fork of a CUDA process, as a data loader is: "
                   "name its parent. `ckscope doctor --pid %d` tells which.",
                   operation->target->pid);
    return true;
}

static bool device_map(const struct operation *operation, struct finding *finding)
{
    uint32_t pairs = operation->caller ? operation->caller->gpu_pairs : 0;
    if (operation->result != CUDA_RESULT_INVALID_VALUE || !pairs)
        return false;
    finding_say(finding, "It was given a device map of %s.", format_counted(pairs, "pair").text);
    finding_cite(finding, "gpu_pairs", UNIT_NUMBER, pairs);
    finding_advise(finding, WHOLE_MAP " It also needs driver 580.");
    if (!caller_answered(operation))
        finding_advise(finding, "If the map is right, suspect " SHARED_MEMORY ".");
    return true;
}

static bool refused_in_caller(const struct operation *operation, struct finding *finding)
{
    if (!caller_answered(operation))
        return false;
    const char *remedy;
    if (operation->result == CUDA_RESULT_OPERATING_SYSTEM)
        remedy = "Check that the pid exists in the caller's pid namespace, and that the caller "
                 "may open its /proc/PID/fd.";
    else if (operation->result == CUDA_RESULT_INVALID_VALUE)
        remedy = "Check the pid, and that the reserved fields of the arguments are zero.";
    else if (operation->result == CUDA_RESULT_NOT_SUPPORTED)
        remedy = "The driver lacks this function, or does not offer it on this GPU. Run `ckscope "
                 "doctor`.";
    else
        return false;
    finding_say(finding, "The request never reached the target.");
    finding_advise(finding, "%s", remedy);
    return true;
}

static bool restore_refused(const struct operation *operation, struct finding *finding)
{
    if (operation->action != ACTION_RESTORE || operation->result != CUDA_RESULT_INVALID_VALUE)
        return false;
    bool shows_map = operation->caller && operation->caller->function;
    finding_advise(finding,
                   "Either the process had " SHARED_MEMORY ", or %s. " UNSHARE ". " WHOLE_MAP,
                   shows_map ? "its GPUs have changed and it needs a device map"
                             : "its device map is missing or wrong");
    return true;
}

static bool cannot_be_saved(const struct operation *operation, struct finding *finding)
{
    if (operation->result != CUDA_RESULT_NOT_SUPPORTED)
        return false;
    finding_advise(finding,
                   "The process has something that the driver cannot save: either managed "
                   "memory (cudaMallocManaged), or " SHARED_MEMORY ". Free the first. " UNSHARE
                   ". From driver 610, `cuda-checkpoint --launch-job` saves CUDA IPC memory.");
    return true;
}

static bool system_call_in_target(const struct operation *operation, struct finding *finding)
{
    if (operation->result != CUDA_RESULT_OPERATING_SYSTEM || !target_answered(operation))
        return false;
    finding_say(finding, "The target itself answered, so the pid and the permissions are right.");
    if (operation->first_failure.kind != CALL_NONE)
        finding_advise(finding, "Start from the call that failed.");
    if (operation->action == ACTION_RESTORE)
        finding_advise(finding, "If an earlier restore, outside this trace, ran out of GPU memory, "
                                "only a restart helps.");
    finding_advise(finding, "If the process has " SHARED_MEMORY ", release that before the lock. "
                            "Otherwise look for NVRM and Xid lines in the kernel's log (dmesg).");
    return true;
}

static const struct {
    const char *name;
    cause *fits;
} CAUSES[] = {
    {"custom_storage", explain_custom_storage_failure},
    {"no_access", refused_open},
    {"ruined", ruined},
    {"out_of_memory", out_of_memory},
    {"no_cuda", no_driver_thread},
    {"device_map", device_map},
    {"refused_in_caller", refused_in_caller},
    {"restore_refused", restore_refused},
    {"cannot_be_saved", cannot_be_saved},
    {"system_call", system_call_in_target},
};

unsigned explain_failure(const struct operation *operation, struct finding *finding)
{
    for (unsigned i = 0; i < G_N_ELEMENTS(CAUSES); i++)
        if (CAUSES[i].fits(operation, finding))
            return i + 1;
    finding_advise(finding,
                   "Look for NVRM and Xid lines in the kernel's log (dmesg), and run "
                   "`ckscope doctor --pid %d`.",
                   operation->target->pid);
    return 0;
}

const char *failure_cause_name(unsigned number)
{
    if (number > G_N_ELEMENTS(CAUSES))
        return NULL;
    return number ? CAUSES[number - 1].name : "unknown";
}

unsigned failure_cause(const struct operation *operation)
{
    g_autoptr(GArray) evidence = g_array_new(false, false, sizeof(struct evidence));
    struct finding unused = {.evidence = evidence};
    unsigned number = explain_failure(operation, &unused);
    g_free(unused.message);
    g_free(unused.remedy);
    return number;
}
