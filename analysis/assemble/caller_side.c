#include "analysis/assemble/caller_side.h"

#include <errno.h>

#include "common/cuda_checkpoint.h"

struct caller_side *caller_side_new(void)
{
    struct caller_side *caller = g_new(struct caller_side, 1);
    *caller = (struct caller_side){.action = ACTION_QUERY, .state_before = -1, .state_after = -1};
    return caller;
}

static void span_begin(struct span *span, int64_t unix_ns)
{
    *span = (struct span){.begun = true, .begin_ns = unix_ns};
}

static void span_end(struct span *span, int64_t unix_ns, int32_t result)
{
    span->ended = true;
    span->end_ns = unix_ns;
    span->result = result;
}

_Static_assert((int)API_LOCK == ACTION_LOCK && (int)API_CHECKPOINT == ACTION_CHECKPOINT &&
                   (int)API_RESTORE == ACTION_RESTORE && (int)API_UNLOCK == ACTION_UNLOCK,
               "the functions that ask for an action have its number");

static void begin_api(struct caller_side *caller, const struct event_api_begin *begin)
{
    caller->function = begin->function;
    caller->action = MIN((enum action)begin->function, ACTION_QUERY);
    caller->gpu_pairs = begin->gpu_pairs;
    caller->custom_storage = begin->custom_storage;
    caller->handle = begin->handle;
    caller->target_pid = begin->target_pid;
    caller->timeout_ms = begin->timeout_ms;
}

static void end_api(struct caller_side *caller, const struct event_api_end *end)
{
    caller->function = end->function;
    if (!caller->custom_storage)
        return;
    caller->handle = end->handle;
    caller->mapped_bytes = end->mapped_bytes;
    caller->mapped_devices = end->mapped_devices;
}

static void begin_request(struct caller_side *caller, const struct event_request_begin *begin)
{
    caller->action = MIN(begin->action, ACTION_QUERY);
    caller->toggle = begin->toggle;
    caller->timeout_ms = begin->timeout_ms;
    caller->state_before = begin->state;
    caller->channel = begin->channel;
    if (begin->target_pid > 0)
        caller->target_pid = begin->target_pid;
}

static void take_move(struct caller_side *caller, const struct event_contact *move, int64_t unix_ns)
{
    if (!caller->contact.begun)
        span_begin(&caller->contact, unix_ns);
    if (move->target_pid > 0)
        caller->target_pid = move->target_pid;

    bool was_stopped = caller->last_move.target_stopped;
    caller->last_move = *move;
    caller->last_move.target_stopped |= was_stopped;
    /* The driver's answer to any such failure, where no public function shows it. */
    if (move->error)
        span_end(&caller->contact, unix_ns, CUDA_RESULT_OPERATING_SYSTEM);
    else if (move->step == CONTACT_SEARCH || move->step >= CONTACT_DONE)
        span_end(&caller->contact, unix_ns, CUDA_RESULT_SUCCESS);
}

void caller_side_take(struct caller_side *caller, const struct event *event, int64_t unix_ns)
{
    caller->tid = event->origin.tid;
    switch (event->id) {
    case EVENT_API_BEGIN:
        span_begin(&caller->api, unix_ns);
        begin_api(caller, &event->api_begin);
        break;
    case EVENT_API_END:
        span_end(&caller->api, unix_ns, event->api_end.result);
        end_api(caller, &event->api_end);
        break;
    case EVENT_CONTACT:
        take_move(caller, &event->contact, unix_ns);
        break;
    case EVENT_REQUEST_BEGIN:
        span_begin(&caller->request, unix_ns);
        begin_request(caller, &event->request_begin);
        break;
    case EVENT_REQUEST_END:
        span_end(&caller->request, unix_ns, event->request_end.result);
        caller->answered = event->request_end.answered;
        caller->state_after = event->request_end.state;
        break;
    default:
        break;
    }
}

bool caller_side_completes(const struct caller_side *caller)
{
    return caller->api.begun && caller->function == API_OPERATION_COMPLETE;
}

bool caller_side_asks_action(const struct caller_side *caller)
{
    return (caller->api.begun || caller->request.begun) && caller->action <= ACTION_UNLOCK &&
           !caller_side_completes(caller);
}

bool caller_side_is_stuck_query(const struct caller_side *caller)
{
    return caller->contact.begun && !caller->request.begun && !caller->request.ended &&
           caller->action == ACTION_QUERY && !caller_side_completes(caller) &&
           (caller->last_move.error || !(caller->contact.ended || caller->api.ended));
}

bool caller_side_lost_target(const struct caller_side *caller)
{
    return caller->request.ended ? !caller->answered : caller->last_move.error == EPIPE;
}

const struct span *caller_side_last_span(const struct caller_side *caller)
{
    if (caller->api.begun || caller->api.ended)
        return &caller->api;
    return caller->request.begun ? &caller->request : &caller->contact;
}

int64_t caller_side_begin_ns(const struct caller_side *caller)
{
    if (caller->api.begun)
        return caller->api.begin_ns;
    return caller->contact.begun ? caller->contact.begin_ns : caller->request.begin_ns;
}

int64_t caller_side_wait_end_ns(const struct caller_side *caller)
{
    if (caller->request.ended)
        return caller->request.end_ns;
    return caller->api.ended ? caller->api.end_ns : INT64_MAX;
}

void operation_conclude(struct operation *operation, int32_t result)
{
    operation->result = result;
    operation->status = result == 0 ? OPERATION_OK : OPERATION_FAILED;
}

void caller_side_tell_outcome(const struct caller_side *caller, struct operation *operation)
{
    /* What the function returns when the target has died is no result of the operation. */
    if (caller_side_lost_target(caller))
        return;
    const struct span *span =
        caller->request.ended ? &caller->request : caller_side_last_span(caller);
    if (span->ended)
        operation_conclude(operation, span->result);
    operation->state_after = caller->state_after;
}
