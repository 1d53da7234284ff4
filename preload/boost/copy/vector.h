/* The copy loops: the only part of boost that is tied to a processor. */
#pragma once

#include <stddef.h>

/* Any alignment and size. The bytes are visible to other threads and devices on return. */
typedef void stream_function(void *into, const void *from, size_t size);

struct stream {
    const char *name;
    stream_function *copy;
    /* Also pushes the source out of this core's cache, where it would slow the GPU's next write. */
    stream_function *copy_and_evict;
};

#define STREAMS_MAX 10

/* Lists those that this processor can run, best first; the last is plain memcpy. */
size_t stream_list(const struct stream *list[STREAMS_MAX]);

const struct stream *stream_best(void);

/* Tells the processor that this thread is spinning. */
void stream_relax(void);
