/* The target's side: the one operation in progress, from its request to its reply. */
#pragma once

#include <stdatomic.h>

#include "preload/ioctl/decode.h"
#include "preload/operation/request.h"

/*
 * Both on the driver's thread. A begin that returns false refuses the request, which must then not
 * reach the driver. The end returns the reply to write: the driver's, unless the store has failed.
 */
bool operation_begin(const struct request *request);
struct reply operation_end(struct reply reply, int reply_fd);

/* For a thread that ends before its reply. The operation stays unfinished in the trace. */
void operation_abandon(void);

void operation_forget_parent(void);

/* On any thread, in an operation or not: the driver has given the process a channel on that GPU. */
void operation_note_gpu(const struct gpu_uuid *uuid);

/* Whether this thread's calls belong to an operation. Outside one, this is one load. */
bool operation_involves_thread(void);

/* The functions below are only for a thread that an operation involves. */
bool operation_is_on_this_thread(void);
enum action operation_action(void);

/* Adds the origin of a call on this thread, and emits. */
void operation_emit_call(struct event event);

/* Follows the end of a call: takes the stack if it is the first slow one of its kind. */
void operation_note_call(enum call_kind call, uint32_t subject, int64_t duration_ns);
