/* One call of the driver's within an operation. No function here changes errno. */
#pragma once

#include "tracepoints/events.h"

struct call {
    enum call_kind kind;
    uint32_t subject;
    int64_t start_ns;
};

struct call call_begin(enum call_kind kind, uint32_t subject, struct event begin);
void call_end(const struct call *call, struct event end);

/*
 * The same for a call on a file. file_call_end() takes the call's result, while errno is still the
 * call's own, and returns that result.
 */
struct call file_call_begin(enum call_kind kind, int fd, const char *path);
int file_call_end(const struct call *call, int result);
