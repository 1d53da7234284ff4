/*
 * Where staged bytes live: in the process's memory, or in the store, which maps its file or streams
 * it. Boost offers each of the driver's calls to the backings in turn, and the first to take it
 * answers. If none does, the driver's own call is made.
 */
#pragma once

#include "preload/backing/settings.h"
#include "preload/base/mapping.h"
#include "preload/copy/vector.h"
#include "preload/workers/pool.h"
#include "tracepoints/events.h"

struct backing_context {
    const struct boost_settings *settings;
    const struct vector_copy *vector;
    int node;      /* the GPU's, or -1 */
    bool is_tried; /* the driver is one that boost knows, and not one that it is forced on */
};

struct backing {
    /* On the operation's thread. finish() still has the workers; by end() they have left. */
    void (*begin)(const struct backing_context *context);
    void (*finish)(void);
    void (*end)(struct event_boost *summary);

    /* Between begin() and end(), on any of the driver's threads. NULL or false declines. */
    void *(*map)(const struct mapping *staging);
    bool (*copy)(void *into, const void *from, size_t size);
    bool (*unmap)(void *address, size_t length);

    /* At any time: the driver is about to unmap or replace the range itself. */
    void (*disown)(void *address, size_t length);

    pool_idle_task *do_idle_task;
    void (*forget_parent)(void);
};

extern const struct backing memory_backing;
