#include "analysis/build/caller_side.h"

struct caller_side *caller_side_new(void)
{
    struct caller_side *caller = g_new(struct caller_side, 1);
    *caller = (struct caller_side){.state_before = -1, .state_after = -1};
    return caller;
}

void caller_side_free(struct caller_side *caller)
{
    g_clear_pointer(&caller->stack, g_array_unref);
    g_free(caller);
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
    caller->action = (enum action)begin->function;
    caller->target_pid = begin->target_pid;
    caller->timeout_ms = begin->timeout_ms;
}

static void begin_request(struct caller_side *caller, const struct event_request_begin *begin)
{
    caller->action = begin->action;
    caller->toggle = begin->toggle;
    caller->timeout_ms = begin->timeout_ms;
    caller->state_before = begin->state;
    caller->channel = begin->channel;
    if (begin->target_pid > 0)
        caller->target_pid = begin->target_pid;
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
        caller->function = event->api_end.function;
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

bool caller_side_asks_action(const struct caller_side *caller)
{
    return (caller->api.begun || caller->request.begun) && caller->action <= ACTION_UNLOCK;
}

int64_t caller_side_begin_ns(const struct caller_side *caller)
{
    return caller->api.begun ? caller->api.begin_ns : caller->request.begin_ns;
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
    if (caller->request.ended && !caller->answered)
        return;
    if (caller->request.ended || caller->api.ended)
        operation_conclude(operation,
                           caller->request.ended ? caller->request.result : caller->api.result);
    operation->state_after = caller->state_after;
}
