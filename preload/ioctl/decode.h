/*
 * Reads what an ioctl of libcuda's was about. This runs inside an operation: it takes no lock, does
 * not allocate, and reads the argument only where it is readable, within a layout that it knows.
 */
#pragma once

#include "preload/ioctl/device.h"
#include "tracepoints/events.h"

struct ioctl_call {
    enum ioctl_device device;
    const char *driver_version; /* "580.178.04", or "" */
    unsigned long request;
    const void *argument;
};

/* Before the call: fills `call`, `request` and `subject`. An unknown request is CALL_IOCTL. */
void ioctl_describe(const struct ioctl_call *call, struct event_ioctl_begin *begin);

/* After a call that returned no error: fills `decoded` and the fields that follow it. */
void ioctl_read_outcome(const struct ioctl_call *call, struct event_ioctl_end *end);

/* The halves of a UUID, as it is written. */
struct gpu_uuid {
    uint64_t high, low;
};

/*
 * After a call that returned no error, in an operation or not: whether it registered a channel,
 * which only a context has, and on which GPU. For other requests this is one comparison.
 */
bool ioctl_read_gpu(int fd, unsigned long request, const void *address, struct gpu_uuid *uuid);
