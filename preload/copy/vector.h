/* The copy loops: the only part of boost that is tied to a processor. */
#pragma once

#include <stddef.h>

/* Any alignment and size. The bytes are visible to other threads and devices on return. */
typedef void copy_function(void *into, const void *from, size_t size);

struct vector_copy {
    const char *name;
    copy_function *copy;
    /* Also pushes the source out of this core's cache, where it would slow the GPU's next write. */
    copy_function *copy_and_evict;
};

#define VECTOR_COPIES_MAX 10

/* Lists the copy loops that this processor can run, best first; the last is plain memcpy. */
size_t vector_copy_list(const struct vector_copy *list[VECTOR_COPIES_MAX]);

const struct vector_copy *vector_copy_best(void);
