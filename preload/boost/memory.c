/* Staged bytes in the process's own memory, as the driver has them, but in huge pages. */
#include <stdatomic.h>
#include <string.h>

#include "common/clock.h"
#include "preload/backing/backing.h"
#include "preload/backing/pages.h"
#include "preload/backing/ranges.h"
#include "preload/boost/buffers.h"
#include "preload/copy/transfer.h"
#include "preload/workers/workers.h"

static struct backing_context context;
static atomic_bool huge_pages, reused;
static _Atomic uint64_t zero_bytes, fault_wait_ns;

static void begin(const struct backing_context *operation)
{
    context = *operation;
    huge_pages = reused = false;
    zero_bytes = fault_wait_ns = 0;
}

static void end(struct event_boost *summary)
{
    buffers_keep_those_set_aside();
    summary->huge_pages |= huge_pages;
    summary->reused = reused;
    summary->sparse = context.settings->sparse;
    summary->zero_bytes = zero_bytes;
    summary->kept_bytes = buffers_kept_bytes();
    summary->fault_wait_ns = fault_wait_ns;
}

static void *map(const struct mapping *staging)
{
    struct buffer *buffer = buffer_map(staging, context.node);
    if (!buffer)
        return NULL;
    if (buffer->reused_length)
        reused = true;
    if (!context.settings->sparse)
        prefault_all_from(&buffer->prefault, buffer->reused_length);
    return buffer->start;
}

/* Reads first, since writing zeros over zeros would allocate the page. */
static void clear(char *into, size_t size)
{
    if (!bytes_are_zero(into, size))
        memset(into, 0, size);
}

/* Returns how much of the range takes no memory afterwards. */
static size_t make_zero(char *into, size_t size)
{
    size_t page = host_page_size();
    size_t head = (page - (uintptr_t)into % page) % page;
    size_t whole = size > head ? (size - head) / page * page : 0;
    if (!whole || !pages_discard(into + head, whole)) {
        clear(into, size);
        return 0;
    }
    clear(into, head);
    clear(into + head + whole, size - head - whole);
    return whole;
}

static void copy_out(struct buffer *buffer, char *into, const void *from, size_t size)
{
    size_t offset = into - buffer->start;
    if (context.settings->sparse && transfer_is_zero(from, size)) {
        prefault_pause(&buffer->prefault, offset + size);
        zero_bytes += make_zero(into, size);
        return;
    }

    int64_t start_ns = monotonic_ns();
    if (prefault_keep_ahead(&buffer->prefault, offset, size, workers_threads()))
        fault_wait_ns += monotonic_ns() - start_ns;
    transfer_copy(context.vector->copy_and_evict, into, from, size);
}

static bool copy(void *into, const void *from, size_t size)
{
    if (size < SMALLEST_SHARED_COPY)
        return false;
    struct buffer *destination = buffer_holding(into, size);
    struct buffer *source = buffer_holding(from, size);
    if ((!destination && !source) || ranges_overlap(into, size, from, size))
        return false;

    workers_adjust();
    if ((destination ? destination : source)->has_huge_pages)
        huge_pages = true;
    if (destination)
        copy_out(destination, into, from, size);
    else
        transfer_copy(context.vector->copy, into, from, size);
    return true;
}

static bool unmap(void *address, size_t length)
{
    struct buffer *buffer = buffer_holding(address, length);
    if (!buffer || buffer->start != address || buffer->length != length)
        return false;
    workers_adjust();
    return buffer_release(buffer, context.settings->keep);
}

const struct backing memory_backing = {
    .begin = begin,
    .finish = buffers_finish_idle_tasks,
    .end = end,
    .map = map,
    .copy = copy,
    .unmap = unmap,
    .disown = buffers_disown,
    .do_idle_task = buffers_do_idle_task,
    .forget_parent = buffers_forget_parent,
};
