#include "preload/copy/transfer.h"

#include <stdatomic.h>
#include <string.h>

#include "preload/workers/pool.h"

/* Each thread gets several slices of a chunk, so that a late thread holds nobody up. */
#define SLICE (16 * KIB)

struct transfer {
    copy_function *copy;
    char *into;
    const char *from;
    size_t size;
    atomic_bool found_data;
};

static size_t slices_of(size_t size)
{
    return (size + SLICE - 1) / SLICE;
}

static size_t slice_size(const struct transfer *transfer, size_t slice)
{
    return at_most(transfer->size - slice * SLICE, SLICE);
}

static void copy_slice(void *context, size_t slice)
{
    const struct transfer *transfer = context;
    transfer->copy(transfer->into + slice * SLICE, transfer->from + slice * SLICE,
                   slice_size(transfer, slice));
}

void transfer_copy(copy_function *copy, void *into, const void *from, size_t size)
{
    struct transfer transfer = {.copy = copy, .into = into, .from = from, .size = size};
    pool_run(copy_slice, &transfer, slices_of(size));
}

/* Each byte equals the next, and the first is zero: libc's memcmp does the rest at full speed. */
bool bytes_are_zero(const char *bytes, size_t size)
{
    return size == 0 || (bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0);
}

static void scan_slice(void *context, size_t slice)
{
    struct transfer *transfer = context;
    if (!transfer->found_data &&
        !bytes_are_zero(transfer->from + slice * SLICE, slice_size(transfer, slice)))
        transfer->found_data = true;
}

bool transfer_is_zero(const void *bytes, size_t size)
{
    if (!bytes_are_zero(bytes, at_most(size, SMALL_PAGE)))
        return false;
    struct transfer transfer = {.from = bytes, .size = size};
    pool_run(scan_slice, &transfer, slices_of(size));
    return !transfer.found_data;
}
