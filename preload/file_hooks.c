#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "preload/call.h"
#include "preload/conversation.h"
#include "preload/driver.h"
#include "preload/gpu_location.h"
#include "preload/imports.h"
#include "preload/ioctl/decode.h"
#include "preload/keep_errno.h"
#include "preload/operation.h"
#include "preload/phases.h"

static void note_device_call(void)
{
    if (operation_is_on_this_thread())
        phases_saw_device_call();
}

int hook_ioctl(int fd, unsigned long request, void *argument)
{
    if (!operation_involves_thread())
        return ioctl(fd, request, argument);

    struct ioctl_call seen = {
        .driver_version = driver_version(), .request = request, .argument = argument};
    struct event begin = {.id = EVENT_IOCTL_BEGIN, .ioctl_begin = {.fd = fd}};
    KEEPING_ERRNO(note_device_call(), seen.device = ioctl_device_of(fd),
                  ioctl_describe(&seen, &begin.ioctl_begin));
    enum call_kind kind = begin.ioctl_begin.call;
    struct call call =
        call_begin(kind, kind == CALL_IOCTL ? request : begin.ioctl_begin.subject, begin);

    int result = ioctl(fd, request, argument);

    struct event end = {.id = EVENT_IOCTL_END, .ioctl_end = {.call = kind}};
    if (result < 0)
        end.ioctl_end.error = errno;
    else
        KEEPING_ERRNO(ioctl_read_outcome(&seen, &end.ioctl_end));
    call_end(&call, end);
    return result;
}

static struct call file_call_begin(enum call_kind kind, int fd, const char *path)
{
    struct event begin = {.id = EVENT_FILE_BEGIN, .file_begin = {kind, fd, path}};
    return call_begin(kind, 0, begin);
}

static int file_call_end(const struct call *call, int result)
{
    struct event_file_end end = {call->kind, result < 0 ? errno : 0, result};
    call_end(call, (struct event){.id = EVENT_FILE_END, .file_end = end});
    return result;
}

int hook_open(const char *path, int flags, mode_t mode)
{
    KEEPING_ERRNO(conversation_opened(path), gpu_location_opened(path));
    if (!operation_involves_thread())
        return open(path, flags, mode);
    struct call call = file_call_begin(CALL_OPEN, -1, path);
    return file_call_end(&call, open(path, flags, mode));
}

int hook_close(int fd)
{
    ioctl_device_forget(fd);
    if (!operation_involves_thread())
        return close(fd);
    struct call call = file_call_begin(CALL_CLOSE, fd, NULL);
    return file_call_end(&call, close(fd));
}

/* Other threads of the driver's poll all their lives, which is no part of an operation. */
int hook_poll(struct pollfd *fds, nfds_t count, int timeout_ms)
{
    if (!operation_is_on_this_thread())
        return poll(fds, count, timeout_ms);
    struct call call = file_call_begin(CALL_POLL, count == 1 && fds ? fds->fd : -1, NULL);
    return file_call_end(&call, poll(fds, count, timeout_ms));
}

ssize_t hook_read(int fd, void *bytes, size_t size)
{
    ssize_t result = read(fd, bytes, size);
    KEEPING_ERRNO(conversation_after_read(fd, bytes, size, result));
    return result;
}

ssize_t hook_write(int fd, const void *bytes, size_t size)
{
    KEEPING_ERRNO(conversation_before_write(fd, bytes, size));
    ssize_t result = write(fd, bytes, size);
    if (result < 0)
        KEEPING_ERRNO(conversation_write_failed(size));
    return result;
}
