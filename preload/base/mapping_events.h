#pragma once

#include <errno.h>

#include "preload/base/mapping.h"
#include "tracepoints/events.h"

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
