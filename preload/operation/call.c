#include "preload/operation/call.h"

#include "common/clock.h"
#include "preload/base/keep_errno.h"
#include "preload/operation/copy_runs.h"
#include "preload/operation/operation.h"

struct call call_begin(enum call_kind kind, uint32_t subject, struct event begin)
{
    KEEPING_ERRNO(copy_runs_flush(), operation_emit_call(begin));
    return (struct call){.kind = kind, .subject = subject, .start_ns = monotonic_ns()};
}

void call_end(const struct call *call, struct event end)
{
    int64_t duration_ns = monotonic_ns() - call->start_ns;
    KEEPING_ERRNO(operation_emit_call(end),
                  operation_note_call(call->kind, call->subject, duration_ns));
}

struct call file_call_begin(enum call_kind kind, int fd, const char *path)
{
    struct event begin = {.id = EVENT_FILE_BEGIN, .file_begin = {kind, fd, path}};
    return call_begin(kind, 0, begin);
}

int file_call_end(const struct call *call, int result)
{
    struct event_file_end end = {call->kind, result < 0 ? errno : 0, result};
    call_end(call, (struct event){.id = EVENT_FILE_END, .file_end = end});
    return result;
}
