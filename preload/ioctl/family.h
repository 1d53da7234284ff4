/* What the dispatcher needs of each family of ioctls, and what the families share. */
#pragma once

#include <string.h>

#include "common/memory.h"
#include "preload/ioctl/decode.h"

/* A driver version as one number, so that versions compare. */
#define DRIVER_VERSION(series, minor, patch) ((series)*1000000 + (minor)*1000 + (patch))
#define DRIVER_SERIES(series) DRIVER_VERSION(series, 0, 0)

/* The layouts were held against NVIDIA's headers for these versions. Others stay undecoded. */
#define FIRST_CHECKED_DRIVER DRIVER_VERSION(550, 40, 7)
#define LAST_CHECKED_DRIVER (DRIVER_SERIES(596) - 1)
#define UNCHECKED_DRIVER 0

/* The version's number, or UNCHECKED_DRIVER. */
int checked_driver(const char *text);

/* In place of an offset: the struct has no such field. */
#define NO_FIELD (-1)

/* An ioctl's struct. It is empty where it cannot be read, and a field outside it reads as 0. */
struct argument {
    const char *bytes;
    size_t size;
};

static inline struct argument argument_at(const void *address, size_t size)
{
    return (struct argument){address, address && memory_is_readable(address, size) ? size : 0};
}

static inline void argument_copy(struct argument argument, int offset, void *field, size_t size)
{
    if (offset >= 0 && offset + size <= argument.size)
        memcpy(field, argument.bytes + offset, size);
}

static inline uint32_t argument_u32(struct argument argument, int offset)
{
    uint32_t field = 0;
    argument_copy(argument, offset, &field, sizeof field);
    return field;
}

static inline uint64_t argument_u64(struct argument argument, int offset)
{
    uint64_t field = 0;
    argument_copy(argument, offset, &field, sizeof field);
    return field;
}

void rm_describe(const struct ioctl_call *call, int driver, struct event_ioctl_begin *begin);
void rm_read_outcome(const struct ioctl_call *call, int driver, struct event_ioctl_end *end);

enum call_kind uvm_kind_of(unsigned long request);
void uvm_read_outcome(const struct ioctl_call *call, int driver, struct event_ioctl_end *end);
