/* The caller only finds the target's pipes, sends a request and waits. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probe/replay/conversation.h"
#include "tracepoints/events.h"

static bool read_ends_from_name(int pid, int tid, struct pipe_ends *ends)
{
    char path[64], name[32] = "";
    snprintf(path, sizeof path, "/proc/%d/task/%d/comm", pid, tid);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool has_name = fgets(name, sizeof name, file);
    fclose(file);

    const char *digits = name + strlen(THREAD_NAME_PREFIX);
    if (!has_name || strncmp(name, THREAD_NAME_PREFIX, digits - name) != 0 ||
        strspn(digits, "0123456789abcdef") != THREAD_NAME_DIGITS)
        return false;
    uint64_t fds = strtoull(digits, NULL, 16);
    ends->request = fds >> THREAD_NAME_FD_BITS;
    ends->reply = fds % (1 << THREAD_NAME_FD_BITS);
    return true;
}

static enum cuda_result find_thread(int pid, int *tid, struct pipe_ends *ends)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *tasks = opendir(path);
    if (!tasks)
        return CUDA_RESULT_OPERATING_SYSTEM;
    enum cuda_result result = CUDA_RESULT_NOT_INITIALIZED;
    for (struct dirent *task; result && (task = readdir(tasks));) {
        int candidate = strtol(task->d_name, NULL, 10);
        if (read_ends_from_name(pid, candidate, ends)) {
            *tid = candidate;
            result = CUDA_RESULT_SUCCESS;
        }
    }
    closedir(tasks);
    return result;
}

static int open_fd_of(int pid, int fd, int mode)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, fd);
    return open(path, mode | O_CLOEXEC);
}

static bool open_ends(int pid, struct pipe_ends theirs, struct pipe_ends *ours)
{
    ours->reply = open_fd_of(pid, theirs.reply, O_RDONLY);
    ours->request = open_fd_of(pid, theirs.request, O_WRONLY);
    return ours->reply >= 0 && ours->request >= 0;
}

static void close_ends(struct pipe_ends ends)
{
    if (ends.reply >= 0)
        close(ends.reply);
    if (ends.request >= 0)
        close(ends.request);
}

/* Every answer has 8 bytes. */
static bool exchange(struct pipe_ends ends, const void *question, size_t size, void *answer)
{
    return TEMP_FAILURE_RETRY(write(ends.request, question, size)) == (ssize_t)size &&
           TEMP_FAILURE_RETRY(read(ends.reply, answer, 8)) == 8;
}

static bool connect_to(int pid, struct pipe_ends named, struct pipe_ends *connection)
{
    uint32_t connect = on_the_wire(REQUEST_CONNECT);
    struct request hello = {.kind = on_the_wire(REQUEST_HELLO)};
    struct pipe_ends door, offered;
    struct reply reply;
    bool connected = open_ends(pid, named, &door) &&
                     exchange(door, &connect, sizeof connect, &offered) &&
                     open_ends(pid, offered, connection) &&
                     exchange(*connection, &hello, request_size(), &reply);
    close_ends(door);
    return connected;
}

static struct reply ask(int pid, struct request *request)
{
    int tid;
    struct pipe_ends named, connection = {-1, -1};
    struct reply reply = {.result = find_thread(pid, &tid, &named)};
    if (reply.result)
        return reply;
    request->kind = on_the_wire(request->kind);
    if (!connect_to(pid, named, &connection) ||
        !exchange(connection, request, request_size(), &reply))
        reply.result = CUDA_RESULT_OPERATING_SYSTEM;
    close_ends(connection);
    return reply;
}

enum cuda_result caller_act(int pid, uint32_t action, uint32_t timeout_ms)
{
    struct request request = {.kind = REQUEST_ACTION, .action = action, .timeout_ms = timeout_ms};
    return ask(pid, &request).result;
}

enum cuda_result caller_restore(int pid, const struct cuda_gpu_pair *pairs, uint32_t count)
{
    struct request request = {
        .kind = REQUEST_ACTION, .action = ACTION_RESTORE, .pair_count = count};
    for (uint32_t i = 0; i < count; i++)
        request.pairs[i] = pairs[i];
    return ask(pid, &request).result;
}

enum cuda_result caller_toggle(int pid)
{
    return ask(pid, &(struct request){.kind = REQUEST_TOGGLE}).result;
}

enum cuda_result caller_export(int pid, uint32_t action, int *their_fd)
{
    struct request request = {.kind = REQUEST_ACTION, .action = action, .custom_storage = true};
    struct reply reply = ask(pid, &request);
    if (!reply.result)
        reply = ask(pid, &(struct request){.kind = REQUEST_EXPORT_FD});
    *their_fd = (int)reply.state;
    return reply.result;
}

enum cuda_result caller_complete(int pid)
{
    return ask(pid, &(struct request){.kind = REQUEST_COMPLETE}).result;
}

enum cuda_result caller_get_state(int pid, enum cuda_process_state *state)
{
    if (!state)
        return CUDA_RESULT_INVALID_VALUE;
    struct reply reply = ask(pid, &(struct request){.kind = REQUEST_GET_STATE});
    if (!reply.result)
        *state = reply.state;
    return reply.result;
}

enum cuda_result caller_get_restore_thread(int pid, int *tid)
{
    struct pipe_ends ends;
    return tid ? find_thread(pid, tid, &ends) : CUDA_RESULT_INVALID_VALUE;
}
