/* The arguments of an mmap, to be passed around as one. */
#pragma once

#include <sys/mman.h>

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
