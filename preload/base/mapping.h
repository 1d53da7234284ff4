/* The arguments of an mmap, to be passed around as one, and the events of that call. */
#pragma once

#include <errno.h>
#include <sys/mman.h>

#include "tracepoints/events.h"

struct mapping {
    void *address;
    size_t length;
    int protection;
    int flags;
    int fd;
    off_t offset;
};

static inline void *mapping_make(const struct mapping *mapping)
{
    return mmap(mapping->address, mapping->length, mapping->protection, mapping->flags, mapping->fd,
                mapping->offset);
}

static inline struct event mapping_begin_event(enum call_kind call, const struct mapping *mapping,
                                               bool staging)
{
    struct event_mapping_begin begin = {
        .call = call,
        .address = (uintptr_t)mapping->address,
        .bytes = mapping->length,
        .protection = mapping->protection,
        .flags = mapping->flags,
        .fd = mapping->fd,
        .staging = staging,
    };
    return (struct event){.id = EVENT_MAPPING_BEGIN, .mapping_begin = begin};
}

/* `address` is MAP_FAILED after a failure, and errno is still the call's own. */
static inline struct event mapping_end_event(enum call_kind call, void *address)
{
    struct event_mapping_end end = {call, address == MAP_FAILED ? errno : 0, (uintptr_t)address};
    return (struct event){.id = EVENT_MAPPING_END, .mapping_end = end};
}
