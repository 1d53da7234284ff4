/* What went wrong with the store, and what is left of the process. */
#include <errno.h>

#include "analysis/describe/describe.h"
#include "analysis/findings/rule.h"

static bool was_refused(const struct event_store *store)
{
    return store && store->state == STORE_REFUSED;
}

static bool ended_process(const struct event_store *store)
{
    return store &&
           (store->problem == STORE_DAMAGED_DATA || store->problem == STORE_UNREADABLE_DATA ||
            store->problem == STORE_PINNED_LOST || store->problem == STORE_PULL_STOPPED);
}

static bool lost_bytes(const struct event_store *store)
{
    return store && store->problem == STORE_LOST;
}

bool store_stopped(const struct operation *operation)
{
    const struct event_store *store = operation->store;
    return was_refused(store) || ended_process(store) || lost_bytes(store);
}

static void cite_fault(const struct operation *operation, struct finding *finding)
{
    finding_cite(finding, "staging_bytes", UNIT_BYTES, operation->store->bytes);
    finding_cite(finding, "errno", UNIT_NUMBER, operation->store->error);
    finding->variant = operation->store->problem;
    /* The store's fault is the cause, so it must not rank below the transition that it failed. */
    finding->weight =
        MAX(operation->duration_ns, operation->transition ? operation->transition->duration_ns : 0);
}

static const char *remedy_for_writing(const struct event_store *store)
{
    if (store->error == EFBIG)
        return "Raise the server's limit on the size of a file (`ulimit -f`).";
    switch (store->problem) {
    case STORE_CANNOT_CREATE:
        return "Create the folder, and let the server's user write to it. `ckscope doctor` says "
               "whether it is fit.";
    case STORE_NO_ROOM:
        return "Delete the files that no image or process needs any more, or give the folder room "
               "for all that the server holds on the GPU.";
    case STORE_NO_MEMORY:
        return "Check the limits on memory and address space: `ckscope doctor`.";
    default:
        return "Look for errors of that disk in the kernel's log (dmesg), or use another folder.";
    }
}

static bool store_in_memory(const struct subject *subject, struct finding *finding)
{
    const struct operation *operation = subject->operation;
    const struct event_store *store = operation->store;
    if (!store || store->state != STORE_IN_MEMORY || store_stopped(operation))
        return false;
    finding_say(finding,
                "%s of the %s of %s stayed in its memory, and not in %s: %s. Nothing was lost, "
                "but those bytes take host memory, and CRIU must dump them and read them back.",
                format_bytes(store->memory_bytes).text, format_bytes(store->bytes).text,
                describe_process(operation->target).text, store->path,
                describe_store_problem(store).text);
    finding_advise(finding, "%s", remedy_for_writing(store));
    finding_cite(finding, "memory_bytes", UNIT_BYTES, store->memory_bytes);
    cite_fault(operation, finding);
    return true;
}

static const char *remedy_for_refusal(const struct event_store *store)
{
    switch (store->problem) {
    case STORE_MISSING:
        return "Put the file, or a link to it, back at that path, and restore again.";
    case STORE_UNREADABLE:
        return "Let the server's user read the file, and restore again.";
    case STORE_SHORT:
        return "Copy the file again, or wait for the copy to finish, and restore again.";
    case STORE_OTHER_CHECKPOINT:
        return "Put the file that was written with this image at that path, and restore again.";
    case STORE_NO_MEMORY:
        return "Free host memory, or raise the limits on memory and address space, and restore "
               "again.";
    case STORE_LOST:
        return "This checkpoint cannot be restored: start the server anew.";
    default:
        return "Replace the file with a sound copy, and restore again. Without one, start the "
               "server anew.";
    }
}

static bool store_refused(const struct subject *subject, struct finding *finding)
{
    const struct operation *operation = subject->operation;
    const struct event_store *store = operation->store;
    if (!was_refused(store))
        return false;
    bool mended = operation->history.restored_later;
    finding_say(
        finding, "The restore of %s from %s was refused: %s. The driver never started, and %s.",
        describe_process(operation->target).text, store->path, describe_store_problem(store).text,
        mended ? "a later restore succeeded" : "the process is still checkpointed");
    finding_advise(finding, "%s%s", mended ? "None is needed now. If it happens again: " : "",
                   remedy_for_refusal(store));
    cite_fault(operation, finding);
    finding->variant = finding->variant * 2 + mended;
    return true;
}

static bool store_ended_process(const struct subject *subject, struct finding *finding)
{
    const struct operation *operation = subject->operation;
    const struct event_store *store = operation->store;
    if (!ended_process(store))
        return false;
    finding_say(finding,
                "ckscope ended %s in the middle of its restore from %s: %s. The driver cannot be "
                "stopped, and the server would have run on wrong bytes.",
                describe_process(operation->target).text, store->path,
                describe_store_problem(store).text);
    if (store->problem == STORE_PINNED_LOST)
        finding_advise(finding,
                       "The file is sound: restore its CRIU image again, or start the server anew. "
                       "Look for errors of the GPU in the kernel's log (dmesg).");
    else if (store->problem == STORE_PULL_STOPPED)
        finding_advise(finding, "The restore's own failure says why the pull stopped. Remove that "
                                "cause, and run it again.");
    else
        finding_advise(finding,
                       "Restore its CRIU image with a sound copy of the file, or start the server "
                       "anew. Look for errors of that disk in the kernel's log (dmesg), and for "
                       "whatever else writes to the folder.");
    cite_fault(operation, finding);
    return true;
}

static bool store_lost(const struct subject *subject, struct finding *finding)
{
    const struct operation *operation = subject->operation;
    const struct event_store *store = operation->store;
    if (!lost_bytes(store) || was_refused(store))
        return false;
    finding_say(finding, "The checkpoint of %s to %s failed: %s. It cannot be restored.",
                describe_process(operation->target).text, store->path,
                describe_store_problem(store).text);
    finding_advise(finding, "Start the server anew. Before its next checkpoint, give the folder "
                            "room for all that it holds on the GPU: `ckscope doctor` checks that.");
    cite_fault(operation, finding);
    return true;
}

const struct rule store_fault_rules[] = {
    {"store_in_memory", SEVERITY_PROBLEM, SCOPE_OPERATION, store_in_memory},
    {"store_refused", SEVERITY_PROBLEM, SCOPE_OPERATION, store_refused},
    {"store_ended_process", SEVERITY_PROBLEM, SCOPE_OPERATION, store_ended_process},
    {"store_lost", SEVERITY_PROBLEM, SCOPE_OPERATION, store_lost},
    {0},
};
