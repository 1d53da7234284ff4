/*
 * The target's thread. It may be the only one that runs (CRIU stops the others wherever they are),
 * so neither it nor anything it calls takes a lock or allocates.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "probe/replay/cards.h"
#include "probe/replay/conversation.h"
#include "probe/replay/device.h"
#include "probe/replay/export.h"
#include "probe/replay/nodes.h"
#include "probe/replay/operations.h"
#include "probe/replay/rm.h"
#include "probe/replay/thread.h"

#define MAX_CONNECTIONS 32

struct pipes {
    struct pipe_ends ours;
    struct pipe_ends theirs; /* held open until the caller has opened them through /proc */
};

#define NO_ENDS ((struct pipe_ends){-1, -1})

static int wakeup;
static struct pipes door;
static struct pipes connections[MAX_CONNECTIONS];

static void close_end(int32_t *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static void close_their_ends(struct pipes *pipes)
{
    close_end(&pipes->theirs.reply);
    close_end(&pipes->theirs.request);
}

static void close_pipes(struct pipes *pipes)
{
    close_their_ends(pipes);
    close_end(&pipes->ours.request);
    close_end(&pipes->ours.reply);
}

static bool open_pipes(struct pipes *pipes)
{
    int request[2] = {-1, -1}, reply[2] = {-1, -1};
    bool opened = pipe2(request, O_CLOEXEC) == 0 && pipe2(reply, O_CLOEXEC) == 0;
    pipes->ours = (struct pipe_ends){.request = request[0], .reply = reply[1]};
    pipes->theirs = (struct pipe_ends){.request = request[1], .reply = reply[0]};
    if (!opened)
        close_pipes(pipes);
    return opened;
}

/*
 * A caller that died before its hello holds a slot for good, so a busy slot is taken if none is
 * free.
 */
static struct pipes *take_slot(void)
{
    for (size_t i = 0; i < MAX_CONNECTIONS; i++)
        if (connections[i].ours.request < 0)
            return &connections[i];
    static size_t turn;
    struct pipes *slot = &connections[turn++ % MAX_CONNECTIONS];
    close_pipes(slot);
    return slot;
}

/* False once the pipe that callers connect by is gone, as when the host has closed every fd. */
static bool admit_caller(void)
{
    uint32_t kind;
    uint64_t count = 1;
    if (read(door.ours.request, &kind, sizeof kind) != sizeof kind)
        return false;
    operations_wait_for_peers();
    struct pipe_ends offer = NO_ENDS;
    struct pipes *connection = take_slot();
    if (on_the_wire(kind) == REQUEST_CONNECT && open_pipes(connection))
        offer = connection->theirs;
    return write(wakeup, &count, sizeof count) > 0 &&
           write(door.ours.reply, &offer, sizeof offer) > 0 &&
           read(wakeup, &count, sizeof count) > 0;
}

static enum cuda_result act(const struct request *request)
{
    if (request->pair_count && !cards_are_covered(request->pairs, request->pair_count))
        return CUDA_RESULT_INVALID_VALUE;
    enum cuda_result result = operations_act(request->action, request->timeout_ms);
    if (!result)
        cards_move(request->pairs, request->pair_count);
    return result;
}

static enum cuda_result carry_out(const struct request *request, struct pipes *connection)
{
    switch (on_the_wire(request->kind)) {
    case REQUEST_HELLO:
        close_their_ends(connection);
        return CUDA_RESULT_SUCCESS;
    case REQUEST_GET_STATE:
    case REQUEST_EXPORT_FD:
        return CUDA_RESULT_SUCCESS;
    case REQUEST_ACTION:
        return request->custom_storage ? operations_export(request->action) : act(request);
    case REQUEST_COMPLETE:
        return operations_complete();
    case REQUEST_TOGGLE:
        return operations_toggle();
    default:
        return CUDA_RESULT_INVALID_VALUE;
    }
}

static void answer(struct pipes *connection)
{
    struct request request;
    if (read(connection->ours.request, &request, request_size()) == (ssize_t)request_size()) {
        struct reply reply = {.result = carry_out(&request, connection)};
        bool wants_fd = on_the_wire(request.kind) == REQUEST_EXPORT_FD;
        reply.state = wants_fd ? (uint32_t)export_fd() : device_state();
        if (write(connection->ours.reply, &reply, sizeof reply) == sizeof reply)
            return;
    }
    close_pipes(connection);
}

static void *serve(void *unused)
{
    nodes_answer_this_thread();
    rm_allocate_channels(); /* a context's, which no other thread's ioctls could make */
    for (;;) {
        struct pollfd fds[1 + MAX_CONNECTIONS] = {{.fd = door.ours.request, .events = POLLIN}};
        for (size_t i = 0; i < MAX_CONNECTIONS; i++)
            fds[1 + i] = (struct pollfd){.fd = connections[i].ours.request, .events = POLLIN};
        if (poll(fds, 1 + MAX_CONNECTIONS, -1) < 0)
            continue;
        for (size_t i = 0; i < MAX_CONNECTIONS; i++)
            if (fds[1 + i].revents)
                answer(&connections[i]);
        if (fds[0].revents && !admit_caller())
            return unused;
    }
}

bool target_start(void)
{
    for (size_t i = 0; i < MAX_CONNECTIONS; i++)
        connections[i] = (struct pipes){NO_ENDS, NO_ENDS};
    cards_attach();
    wakeup = eventfd(0, EFD_CLOEXEC);
    if (wakeup < 0 || !open_pipes(&door) || !operations_start())
        return false;

    char name[32];
    uint64_t fds = (uint64_t)door.theirs.request << THREAD_NAME_FD_BITS | door.theirs.reply;
    snprintf(name, sizeof name, THREAD_NAME_PREFIX "%0*" PRIx64, THREAD_NAME_DIGITS, fds);
    return start_thread(name, serve, NULL);
}
