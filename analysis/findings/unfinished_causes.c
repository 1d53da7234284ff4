/* Why an operation has no end: its target ended, never answered, or is still at it. */
#include <signal.h>
#include <string.h>

#include "analysis/findings/causes.h"

enum cause {
    CAUSE_AT_WORK,
    CAUSE_WENT_AWAY,
    CAUSE_CRASHED,
    CAUSE_KILLED,
    CAUSE_SIGNALLED,
    CAUSE_EXITED,
    CAUSE_STOPPED,
    CAUSE_BUSY,
    CAUSE_PEER,
    CAUSE_SILENT,
};

static enum cause cause_of_exit(const struct event_exit *end)
{
    switch (end->signal) {
    case 0:
        return CAUSE_EXITED;
    case SIGKILL:
        return CAUSE_KILLED;
    case SIGSEGV:
    case SIGBUS:
    case SIGILL:
    case SIGFPE:
    case SIGABRT:
    case SIGTRAP:
    case SIGSYS:
        return CAUSE_CRASHED;
    default:
        return CAUSE_SIGNALLED;
    }
}

/* Whether the caller hangs before its request, because the target does not answer. */
static bool is_unheard(const struct operation *operation)
{
    const struct caller *caller = operation->caller;
    return caller && caller->made_contact && !caller->sent_request &&
           caller->contact.step != CONTACT_DONE;
}

static enum cause find_cause(const struct operation *operation)
{
    if (operation->exit)
        return cause_of_exit(operation->exit);
    if (operation_target_went_away(operation))
        return CAUSE_WENT_AWAY;
    if (!is_unheard(operation))
        return CAUSE_AT_WORK;
    if (operation->caller->contact.target_stopped)
        return CAUSE_STOPPED;
    if (operation->history.target_was_busy)
        return CAUSE_BUSY;
    return operation->history.suspended_peer ? CAUSE_PEER : CAUSE_SILENT;
}

static struct short_text describe_signal(int number)
{
    const char *name = sigabbrev_np(number);
    return name ? format_text("SIG%s", name) : format_text("signal %d", number);
}

static struct short_text describe_end(const struct operation *operation, enum cause cause)
{
    if (cause == CAUSE_EXITED)
        return format_text("the target went away, with exit status %d", operation->exit->status);
    if (operation->exit)
        return format_text("the target went away, %s %s",
                           cause == CAUSE_CRASHED ? "in a crash with" : "killed by",
                           describe_signal(operation->exit->signal).text);
    if (cause == CAUSE_WENT_AWAY)
        return format_text("the target went away without a reply");
    if (cause == CAUSE_AT_WORK)
        return format_text("it still runs, it hangs, or it was killed");
    return format_text("the target has not answered the caller's %s",
                       operation->caller->contact.step == CONTACT_STATE ? "question for its state"
                                                                        : "greeting");
}

static struct short_text describe_wait(const struct operation *operation)
{
    struct quantity duration = format_duration(operation->duration_ns);
    if (operation_target_went_away(operation))
        return format_text(" after %s", duration.text);
    /* A caller emits nothing while it waits, so the trace does not say for how long. */
    return is_unheard(operation) ? (struct short_text){""}
                                 : format_text(" after at least %s", duration.text);
}

/* An open run of copies is written only when it ends, or before another call. */
static bool may_lack_run(const struct operation *operation)
{
    const struct phase *phase = operation_last_phase(operation);
    return (operation->summary || operation->last_call.copies) && phase &&
           phase->kind == PHASE_COPY &&
           (operation->last_call.finished || operation->last_call.kind == CALL_NONE);
}

static void say_how_far(const struct operation *operation, struct finding *finding)
{
    const struct phase *phase = operation_last_phase(operation);
    if (operation->custom_storage) {
        finding_say(finding, "Its caller had not completed it with custom storage.");
        return;
    }
    if (phase) {
        struct short_text copied =
            format_text(", with %s%s copied so far", may_lack_run(operation) ? "at least " : "",
                        format_bytes(operation->bytes).text);
        finding_say(finding, "It was in its %s phase%s.", phase_kind_name(phase->kind),
                    action_copies(operation->action) ? copied.text : "");
        finding_cite(finding, "copied_bytes", UNIT_BYTES, operation->bytes);
    }
    const struct call *call = &operation->last_call;
    if (may_lack_run(operation))
        finding_say(finding, "A %s does not show whether its last copy returned.",
                    operation->summary ? "summary" : "run of zeros");
    else if (call->kind != CALL_NONE)
        finding_say(finding, "Its last call, %s, %s.", call_label(call->kind, call->subject).text,
                    call->finished ? "had returned" : "never returned");
}

void say_suspended_peer(const struct operation *operation, struct finding *finding)
{
    finding_say(finding, "At the time, %s was locked or checkpointed.",
                describe_process(operation->history.suspended_peer).text);
}

static void blame_peer(const struct operation *operation, struct finding *finding)
{
    say_suspended_peer(operation, finding);
    finding_advise(finding, "If the two are peers, as through NCCL, this one waits for the other: "
                            "resume that one. Next time, let collectives end and lock all ranks at "
                            "once, with a timeout, as `ckscope suspend` does.");
}

static void advise_on_work(const struct operation *operation, struct finding *finding)
{
    int32_t pid = operation->target->pid;
    bool suspends = operation->action == ACTION_LOCK || operation->action == ACTION_CHECKPOINT;
    finding_advise(finding, "If pid %d is alive, report again to see whether it moves.", pid);
    if (suspends && !operation->target_traced)
        finding_advise(finding,
                       "If only the caller was killed, the target carries on and stays "
                       "suspended: bring it back with `ckscope resume %d`.",
                       pid);
    if (operation->action != ACTION_LOCK) {
        finding_advise(finding, "Look in the kernel's log (dmesg) for the OOM killer and for Xid "
                                "errors, and check the checkpointer's own timeout.");
        return;
    }
    finding_advise(finding, "A lock waits for all queued GPU work%s.",
                   operation->timeout_ms ? "" : ": give it a timeout");
    if (operation->history.suspended_peer)
        blame_peer(operation, finding);
}

static void advise(const struct operation *operation, enum cause cause, struct finding *finding)
{
    int32_t pid = operation->caller ? operation->caller->target_pid : operation->target->pid;
    switch (cause) {
    case CAUSE_AT_WORK:
        advise_on_work(operation, finding);
        break;
    case CAUSE_WENT_AWAY:
        finding_advise(finding,
                       "It crashed, or it was killed: look in the kernel's log (dmesg) for "
                       "a segfault, the OOM killer and Xid errors.");
        break;
    case CAUSE_CRASHED:
        finding_advise(finding,
                       "A core file, or the segfault line in the kernel's log (dmesg), names the "
                       "library. If it is libcuda, try a newer driver, and destroy NCCL "
                       "communicators and close IPC handles before the lock.");
        break;
    case CAUSE_KILLED:
        finding_advise(finding, "That is either the OOM killer, which the kernel's log (dmesg) "
                                "shows, or a supervisor's timeout or liveness probe.");
        break;
    case CAUSE_SIGNALLED:
        finding_advise(finding, "Find who sent it: a supervisor may take a process that does not "
                                "answer during a checkpoint for a hung one.");
        break;
    case CAUSE_EXITED:
        finding_advise(finding, "Read its own log: a watchdog in it may have given up on the GPU.");
        break;
    case CAUSE_STOPPED:
        finding_say(finding, "It was stopped by a signal.");
        finding_advise(finding,
                       "Continue it with `kill -CONT %d`; a lock's timeout does not cover "
                       "this wait.",
                       pid);
        break;
    case CAUSE_BUSY:
        finding_say(finding, "It was at work on an earlier operation.");
        finding_advise(finding, "A target serves one caller at a time: wait for that one to end.");
        break;
    case CAUSE_PEER:
        blame_peer(operation, finding);
        finding_advise(finding, "Otherwise, run `ckscope doctor --pid %d`.", pid);
        break;
    case CAUSE_SILENT:
        finding_advise(finding,
                       "It may be frozen, held by a debugger, or waiting for a locked peer, as "
                       "through NCCL. Run `ckscope doctor --pid %d`.",
                       pid);
        break;
    }
}

unsigned explain_unfinished(const struct operation *operation, struct finding *finding)
{
    enum cause cause = find_cause(operation);
    finding_say(finding, "The %s of %s is unfinished%s: %s.", action_name(operation->action),
                describe_process(operation->target).text, describe_wait(operation).text,
                describe_end(operation, cause).text);
    if (operation->exit && operation->exit->signal)
        finding_cite(finding, "signal", UNIT_NUMBER, operation->exit->signal);
    else if (operation->exit)
        finding_cite(finding, "exit_status", UNIT_NUMBER, operation->exit->status);
    say_how_far(operation, finding);
    advise(operation, cause, finding);
    return cause;
}

unsigned unfinished_cause(const struct operation *operation)
{
    return find_cause(operation);
}

const char *unfinished_cause_name(unsigned number)
{
    static const char *const names[] = {
        [CAUSE_AT_WORK] = "no_end",  [CAUSE_WENT_AWAY] = "went_away", [CAUSE_CRASHED] = "crashed",
        [CAUSE_KILLED] = "killed",   [CAUSE_SIGNALLED] = "signalled", [CAUSE_EXITED] = "exited",
        [CAUSE_STOPPED] = "stopped", [CAUSE_BUSY] = "busy",           [CAUSE_PEER] = "locked_peer",
        [CAUSE_SILENT] = "silent",
    };
    return number < G_N_ELEMENTS(names) ? names[number] : NULL;
}
