/*
 * The caller's side: a contact with the target and the request that follows, inside a public
 * function or alone. Per thread. Until it asks for an action, a caller may only want the state:
 * then it prints nothing, which CRIU would take for the answer, and does not load LTTng.
 */
#pragma once

#include "preload/operation/request.h"

void caller_api_begin(const struct event_api_begin *call);
void caller_api_end(const struct event_api_end *outcome);

void caller_searches(int32_t target_pid);

/* A contact ends by caller_contact_end(), or by a request. */
void caller_contact_begin(int32_t target_pid, bool target_stopped);
void caller_contact_step(enum contact_step step);
void caller_contact_end(enum contact_step step, int error);

void caller_request_begin(const struct request *request, int32_t target_pid);

/* `reply` is NULL if the pipe closed without one. */
void caller_request_end(const struct reply *reply);

/* For a thread that ends in mid-call. Its spans stay open in the trace, as after a kill. */
void caller_abandon(void);

/* Whether this thread is a caller now: in a process that checkpoints itself, it does no work. */
bool caller_is_waiting(void);
