#include "preload/operation/staging.h"

#include <stdatomic.h>
#include <sys/mman.h>

#include "common/units.h"
#include "common/warn.h"

/* Far more than a host has GPUs. Entries that are never used cost no memory. */
#define BUFFERS_MAX 4096

/* No staging buffer is smaller: a CUDA context alone needs hundreds of megabytes. */
#define SMALLEST_BUFFER MIB

struct buffer {
    _Atomic uintptr_t start; /* 0: the entry is free */
    _Atomic size_t length;   /* 0: not, or not yet, to be found */
    _Atomic uint64_t copied;
};

static struct buffer buffers[BUFFERS_MAX];
static atomic_uint entries_used;
static _Atomic uint64_t total_copied;

bool staging_matches(size_t length, int protection, int flags)
{
    const int signature = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
    return (flags & ~MAP_FIXED) == signature && protection == (PROT_READ | PROT_WRITE) &&
           length >= SMALLEST_BUFFER;
}

void staging_add(void *address, size_t length)
{
    for (unsigned i = 0; i < BUFFERS_MAX; i++) {
        uintptr_t free_entry = 0;
        if (!atomic_compare_exchange_strong(&buffers[i].start, &free_entry, (uintptr_t)address))
            continue;
        buffers[i].copied = 0;
        buffers[i].length = length;
        unsigned used = entries_used;
        while (used <= i && !atomic_compare_exchange_weak(&entries_used, &used, i + 1))
            ;
        return;
    }
    warn_once("more than %d staging buffers: copies of the rest are not traced", BUFFERS_MAX);
}

bool staging_remove(void *address, size_t length)
{
    bool found = false;
    uintptr_t start = (uintptr_t)address;
    for (struct buffer *buffer = buffers; buffer < buffers + entries_used; buffer++) {
        size_t held = buffer->length;
        if (held && start < buffer->start + held && buffer->start < start + length) {
            buffer->length = 0;
            buffer->start = 0;
            found = true;
        }
    }
    return found;
}

bool staging_narrow(void **address, size_t *length)
{
    uintptr_t start = (uintptr_t)*address;
    for (struct buffer *buffer = buffers; buffer < buffers + entries_used; buffer++) {
        size_t held = buffer->length, ahead = buffer->start - start;
        if (held && ahead < *length && held <= *length - ahead) {
            *address = (char *)*address + ahead;
            *length = held;
            return true;
        }
    }
    return staging_find(*address, 1, &(struct staging_place){0});
}

bool staging_find(const void *address, size_t length, struct staging_place *place)
{
    for (unsigned i = 0; i < entries_used; i++) {
        size_t held = buffers[i].length;
        uintptr_t offset = (uintptr_t)address - buffers[i].start;
        if (offset < held && length <= held - offset) {
            *place = (struct staging_place){.buffer = i, .offset = offset};
            return true;
        }
    }
    return false;
}

void staging_start_counting(void)
{
    total_copied = 0;
    for (unsigned i = 0; i < entries_used; i++)
        buffers[i].copied = 0;
}

bool staging_count_copy(uint32_t buffer, size_t bytes)
{
    total_copied += bytes;
    buffers[buffer].copied += bytes;
    for (unsigned i = 0; i < entries_used; i++)
        if (buffers[i].copied < buffers[i].length)
            return false;
    return true;
}

uint64_t staging_bytes_copied(void)
{
    return total_copied;
}
