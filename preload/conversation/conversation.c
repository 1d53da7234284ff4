/*
 * The protocol is described in docs/driver.md. A message that does not match it exactly is left
 * alone.
 */
#include "preload/conversation/conversation.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "common/cuda_checkpoint.h"
#include "common/memory.h"
#include "preload/conversation/contact.h"
#include "preload/operation/caller.h"
#include "preload/operation/operation.h"

#define CONNECT_SIZE 4
#define MESSAGE_SIZE 2064

enum message_kind {
    MESSAGE_GET_STATE = 1,
    MESSAGE_ACTION = 2,
    MESSAGE_TOGGLE = 3,
    MESSAGE_HELLO = 6,
};

struct message {
    uint32_t kind;
    uint32_t action;
    uint32_t timeout_ms;
};

/* The caller's or the target's end of a conversation. At most one message is unanswered. */
struct end {
    enum {
        AWAITS_NOTHING,
        AWAITS_GREETING,
        AWAITS_OUTCOME
    } awaits;
    bool greeted;
    int32_t state; /* the target's, by its last reply */
};

static _Thread_local struct end as_caller, as_target;

/* 0 if the fd is no pipe: the driver's thread also moves 8 bytes at a time through eventfds. */
static uint64_t pipe_inode(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode) ? status.st_ino : 0;
}

/* Returns whether the message asks for an operation. */
static bool take_message(struct end *end, int fd, const void *bytes, struct request *request)
{
    struct message message;
    uint64_t channel = pipe_inode(fd);
    if (!channel || !memory_read(&message, bytes, sizeof message))
        return false;

    *request = (struct request){.state = end->state, .channel = channel};
    if (message.kind == MESSAGE_HELLO) {
        end->awaits = AWAITS_GREETING;
        return false;
    } else if (message.kind == MESSAGE_ACTION && message.action <= ACTION_UNLOCK) {
        request->action = message.action;
        request->timeout_ms = message.action == ACTION_LOCK ? message.timeout_ms : 0;
    } else if (message.kind == MESSAGE_TOGGLE) {
        request->action =
            end->state == CUDA_STATE_CHECKPOINTED ? ACTION_RESTORE : ACTION_CHECKPOINT;
        request->toggle = true;
    } else {
        return false;
    }
    if (end->greeted)
        end->awaits = AWAITS_OUTCOME;
    return end->greeted;
}

/* Returns whether the bytes are the reply that ends an operation. */
static bool take_reply(struct end *end, int fd, const void *bytes, struct reply *reply)
{
    if (end->awaits == AWAITS_NOTHING || !pipe_inode(fd) ||
        !memory_read(reply, bytes, sizeof *reply))
        return false;
    bool is_outcome = end->awaits == AWAITS_OUTCOME;
    *end = (struct end){.awaits = AWAITS_NOTHING, .greeted = true, .state = reply->state};
    return is_outcome;
}

static void give_up_on_reply(void)
{
    if (as_caller.awaits == AWAITS_OUTCOME)
        caller_request_end(NULL);
    as_caller.awaits = AWAITS_NOTHING;
}

static bool will_retry(ssize_t result)
{
    return result < 0 && (errno == EINTR || errno == EAGAIN);
}

/* Traces a message that asks for no action as a step of the contact. */
static void follow_contact(const void *bytes, size_t size)
{
    uint32_t kind = 0;
    if (size == MESSAGE_SIZE)
        memory_read(&kind, bytes, sizeof kind);
    if (kind == MESSAGE_HELLO)
        contact_step(CONTACT_HELLO);
    else if (kind == MESSAGE_GET_STATE)
        contact_step(CONTACT_STATE);
    else if (size != CONNECT_SIZE)
        contact_end(0);
}

/*
 * Turns a refused request into a question for the state, which changes nothing. operation_end()
 * then puts the error into the driver's reply.
 */
static void withhold_from_driver(void *message)
{
    memcpy(message, &(uint32_t){MESSAGE_GET_STATE}, sizeof(uint32_t));
}

void conversation_after_read(int fd, void *bytes, size_t size, ssize_t result)
{
    struct request request;
    struct reply reply;
    if (result <= 0 && !will_retry(result) && contact_uses(fd)) {
        contact_end(result < 0 ? errno : EPIPE);
        give_up_on_reply();
    } else if (result == MESSAGE_SIZE) {
        if (as_target.awaits != AWAITS_OUTCOME && take_message(&as_target, fd, bytes, &request) &&
            !operation_begin(&request))
            withhold_from_driver(bytes);
    } else if (size == sizeof reply && as_caller.awaits != AWAITS_NOTHING) {
        if (result == sizeof reply && take_reply(&as_caller, fd, bytes, &reply))
            caller_request_end(&reply);
        else if (result <= 0 && !will_retry(result) && pipe_inode(fd))
            give_up_on_reply();
    }

    bool is_understood = as_target.greeted || as_target.awaits != AWAITS_NOTHING;
    if (result > (ssize_t)sizeof reply && !is_understood && pipe_inode(fd))
        unknown_conversation_heard();
}

const void *conversation_before_write(int fd, const void *bytes, size_t size)
{
    struct request request;
    struct reply reply;
    if (size == MESSAGE_SIZE) {
        if (as_caller.awaits != AWAITS_OUTCOME && take_message(&as_caller, fd, bytes, &request))
            caller_request_begin(&request, contact_hand_over());
    } else if (size == sizeof reply && take_reply(&as_target, fd, bytes, &reply)) {
        static _Thread_local struct reply amended;
        amended = operation_end(reply, fd);
        return amended.result == reply.result ? bytes : &amended;
    }
    if (contact_uses(fd))
        follow_contact(bytes, size);
    return bytes;
}

void conversation_write_failed(int fd, size_t size)
{
    if (will_retry(-1))
        return;
    if (contact_uses(fd))
        contact_end(errno);
    if (size == MESSAGE_SIZE)
        give_up_on_reply();
}

void conversation_before_open(const char *path)
{
    if (!operation_is_on_this_thread() && contact_is_pipe_path(path)) {
        give_up_on_reply();
        contact_before_open(path);
    }
}
