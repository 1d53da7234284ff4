#include "preload/operation/caller.h"

#include <errno.h>
#include <stddef.h>

#include "common/warn.h"
#include "preload/operation/driver.h"
#include "preload/operation/other_process.h"
#include "preload/operation/thread_end.h"
#include "preload/unwind/stacks.h"
#include "tracepoints/sink.h"

static _Thread_local struct {
    struct event_origin origin;
    unsigned functions; /* in progress: a shim's may call the driver's, and both are wrapped */
    bool in_contact;
    bool in_request;
    bool traced; /* the thread holds the sink, in a function, a contact or a request */
    enum action action;
    int32_t target_pid;
} caller;

static void open_sink(void)
{
    caller.traced = sink_open(driver_version(), &caller.origin);
    if (caller.traced)
        thread_end_watch();
}

static void close_sink(void)
{
    if (caller.traced)
        sink_close();
    caller.traced = false;
}

static void close_sink_if_done(void)
{
    if (caller_is_waiting())
        return;
    close_sink();
    sink_set_quiet(false);
}

static void emit(enum event_depth depth, struct event event)
{
    if (caller.traced)
        sink_emit_from(caller.origin, depth, event);
}

static void emit_stack(void)
{
    if (caller.traced)
        stacks_emit(caller.origin, CALL_NONE, 0);
}

static void emit_contact(struct event_contact move)
{
    move.target_pid = caller.target_pid;
    emit(DEPTH_INSTANT, (struct event){.id = EVENT_CONTACT, .contact = move});
}

static void emit_targets_exit(void)
{
    struct event event = {.id = EVENT_EXIT};
    if (caller.traced && other_process_read_exit(caller.target_pid, &event.exit))
        emit(DEPTH_INSTANT, event);
}

static void open_for_question(void)
{
    sink_set_quiet(true);
    open_sink();
}

/*
 * An action keeps the `op` id of the contact before it. A contact that was traced into the stopgap
 * spool is ended there instead, and the action opens the real sink.
 */
static void open_for_action(void)
{
    if (sink_is_stopgap()) {
        emit_contact((struct event_contact){.step = CONTACT_DONE});
        close_sink();
    }
    sink_set_quiet(false);
    warn_of_earlier_problem();
    if (caller.traced)
        return;
    open_sink();
    emit_stack();
}

void caller_api_begin(const struct event_api_begin *call)
{
    if (caller.functions++)
        return;
    close_sink(); /* of a contact that the driver never ended */
    if (call->function == API_GET_STATE || call->function == API_GET_RESTORE_THREAD_ID)
        open_for_question();
    else
        open_for_action();
    emit(DEPTH_OPERATION, (struct event){.id = EVENT_API_BEGIN, .api_begin = *call});
}

void caller_api_end(const struct event_api_end *outcome)
{
    caller_request_end(NULL); /* if the driver gave up on its request without reading a reply */
    if (--caller.functions)
        return;
    emit(DEPTH_OPERATION, (struct event){.id = EVENT_API_END, .api_end = *outcome});
    close_sink_if_done();
}

void caller_searches(int32_t target_pid)
{
    if (caller_is_waiting())
        return;
    caller.target_pid = target_pid;
    open_for_question();
    emit_contact((struct event_contact){.step = CONTACT_SEARCH});
    close_sink_if_done();
}

void caller_contact_begin(int32_t target_pid, bool target_stopped)
{
    if (!caller_is_waiting()) {
        open_for_question();
        emit_stack();
    }
    caller.in_contact = true;
    caller.target_pid = target_pid;
    emit_contact((struct event_contact){.step = CONTACT_OPEN, .target_stopped = target_stopped});
}

void caller_contact_step(enum contact_step step)
{
    emit_contact((struct event_contact){.step = step});
}

void caller_contact_end(enum contact_step step, int error)
{
    if (error == EPIPE || error == ENOENT)
        emit_targets_exit();
    emit_contact((struct event_contact){.step = step, .error = error});
    caller.in_contact = false;
    close_sink_if_done();
}

static enum event_depth request_depth(void)
{
    return DEPTH_OPERATION + (caller.functions > 0);
}

void caller_request_begin(const struct request *request, int32_t target_pid)
{
    caller.action = request->action;
    caller.target_pid = target_pid;
    if (!caller.functions)
        open_for_action();
    caller.in_contact = false;
    caller.in_request = true;
    struct event_request_begin begin = {
        .action = request->action,
        .toggle = request->toggle,
        .timeout_ms = request->timeout_ms,
        .state = request->state,
        .channel = request->channel,
        .target_pid = target_pid,
    };
    emit(request_depth(), (struct event){.id = EVENT_REQUEST_BEGIN, .request_begin = begin});
}

void caller_request_end(const struct reply *reply)
{
    if (!caller.in_request)
        return;
    if (!reply)
        emit_targets_exit();
    struct event_request_end end = {
        .action = caller.action,
        .answered = reply,
        .result = reply ? reply->result : -1,
        .state = reply ? reply->state : -1,
    };
    emit(request_depth(), (struct event){.id = EVENT_REQUEST_END, .request_end = end});
    caller.in_request = false;
    close_sink_if_done();
}

void caller_abandon(void)
{
    caller.functions = 0;
    caller.in_contact = caller.in_request = false;
    close_sink_if_done();
}

bool caller_is_waiting(void)
{
    return caller.functions || caller.in_contact || caller.in_request;
}
