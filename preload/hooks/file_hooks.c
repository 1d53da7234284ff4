#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "preload/base/keep_errno.h"
#include "preload/conversation/contact.h"
#include "preload/conversation/conversation.h"
#include "preload/hooks/imports.h"
#include "preload/ioctl/decode.h"
#include "preload/operation/call.h"
#include "preload/operation/driver.h"
#include "preload/operation/host_state.h"
#include "preload/operation/operation.h"
#include "preload/operation/phases.h"
#include "preload/operation/stops.h"
#include "preload/store/spent.h"
#include "preload/store/store.h"

#define MAPS "/proc/self/maps"

/* For a call that the driver's thread may sleep in between two operations. */
#define WATCHING_FOR_STOPS(call)                                                                   \
    ({                                                                                             \
        stops_look(false);                                                                         \
        __auto_type watched_result = (call);                                                       \
        stops_look(watched_result < 0 && errno == EINTR);                                          \
        watched_result;                                                                            \
    })

static void note_device_call(void)
{
    if (operation_is_on_this_thread())
        phases_saw_device_call();
}

static int traced_ioctl(int fd, unsigned long request, void *argument)
{
    struct ioctl_call seen = {
        .driver_version = driver_ioctl_version(), .request = request, .argument = argument};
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
    if (result == 0)
        KEEPING_ERRNO(store_after_ioctl(fd, &seen));
    return result;
}

static void note_gpu(int fd, unsigned long request, const void *argument)
{
    struct gpu_uuid uuid;
    if (ioctl_read_gpu(fd, request, argument, &uuid))
        operation_note_gpu(&uuid);
}

int hook_ioctl(int fd, unsigned long request, void *argument)
{
    int result = operation_involves_thread() ? traced_ioctl(fd, request, argument)
                                             : ioctl(fd, request, argument);
    if (result == 0)
        KEEPING_ERRNO(note_gpu(fd, request, argument));
    return result;
}

static int traced_open(const char *path, int flags, mode_t mode)
{
    if (!operation_involves_thread())
        return open(path, flags, mode);
    struct call call = file_call_begin(CALL_OPEN, -1, path);
    return file_call_end(&call, open(path, flags, mode));
}

int hook_open(const char *path, int flags, mode_t mode)
{
    KEEPING_ERRNO(conversation_before_open(path), gpu_location_opened(path));
    int fd = traced_open(path, flags, mode);
    KEEPING_ERRNO(contact_after_open(fd));
    return fd;
}

int hook_close(int fd)
{
    ioctl_device_forget(fd);
    KEEPING_ERRNO(contact_closed(fd));
    if (!operation_involves_thread())
        return WATCHING_FOR_STOPS(close(fd));
    struct call call = file_call_begin(CALL_CLOSE, fd, NULL);
    return file_call_end(&call, close(fd));
}

/* Other threads of the driver's poll all their lives, which is no part of an operation. */
int hook_poll(struct pollfd *fds, nfds_t count, int timeout_ms)
{
    if (!operation_is_on_this_thread())
        return WATCHING_FOR_STOPS(poll(fds, count, timeout_ms));
    struct call call = file_call_begin(CALL_POLL, count == 1 && fds ? fds->fd : -1, NULL);
    return file_call_end(&call, poll(fds, count, timeout_ms));
}

ssize_t hook_read(int fd, void *bytes, size_t size)
{
    ssize_t result = WATCHING_FOR_STOPS(read(fd, bytes, size));
    KEEPING_ERRNO(conversation_after_read(fd, bytes, size, result));
    return result;
}

ssize_t hook_write(int fd, const void *bytes, size_t size)
{
    KEEPING_ERRNO(bytes = conversation_before_write(fd, bytes, size));
    ssize_t result = WATCHING_FOR_STOPS(write(fd, bytes, size));
    if (result < 0)
        KEEPING_ERRNO(conversation_write_failed(fd, size));
    KEEPING_ERRNO(spent_free());
    return result;
}

/*
 * The driver reads all of /proc/self/maps many times in an operation, through stdio, which takes
 * milliseconds in a large server. Each reading, from fopen to fclose, is traced as one call.
 */
static _Thread_local FILE *maps;
static _Thread_local struct call reading;

FILE *hook_fopen(const char *path, const char *mode)
{
    KEEPING_ERRNO(contact_before_fopen(path));
    FILE *file = fopen(path, mode);
    if (file && !maps && operation_involves_thread() && strcmp(path, MAPS) == 0) {
        maps = file;
        reading = file_call_begin(CALL_READ_MAPS, fileno(file), MAPS);
    }
    return file;
}

int hook_fclose(FILE *file)
{
    if (!maps || file != maps)
        return fclose(file);
    maps = NULL;
    return file_call_end(&reading, fclose(file));
}
