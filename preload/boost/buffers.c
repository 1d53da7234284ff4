#include "preload/boost/buffers.h"

#include "common/warn.h"
#include "preload/backing/pages.h"
#include "preload/backing/ranges.h"
#include "preload/workers/backoff.h"

/* A process has one buffer for each GPU. Any more are mapped as the driver would. */
#define BUFFERS_MAX 16

/* Small enough that the driver's own mmap calls never wait long for the address space. */
#define EMPTYING_STEP (32 * MIB)

static struct buffer buffers[BUFFERS_MAX];
static atomic_bool mapped_in_this_operation;

/*
 * Takes the buffer for this thread alone. It may wait for the workers that are busy with the
 * buffer, since they are our own threads, which CRIU has not frozen.
 */
static bool take(struct buffer *buffer, enum buffer_state expected)
{
    if (!atomic_compare_exchange_strong(&buffer->state, &expected, BUFFER_CHANGING))
        return false;
    for (struct backoff backoff = {0}; buffer->helpers;)
        backoff_wait(&backoff);
    return true;
}

static struct buffer *take_any(enum buffer_state expected)
{
    for (struct buffer *buffer = buffers; buffer < buffers + BUFFERS_MAX; buffer++)
        if (take(buffer, expected))
            return buffer;
    return NULL;
}

static void unmap(struct buffer *buffer)
{
    munmap(buffer->start, buffer->length);
    buffer->state = BUFFER_UNUSED;
}

static void unmap_kept(void)
{
    for (struct buffer *kept; (kept = take_any(BUFFER_KEPT));)
        unmap(kept);
}

static bool map_pages(struct buffer *buffer, const struct mapping *staging, bool was_kept)
{
    char *start = NULL;
    if (was_kept) {
        pages_pass_to_children(buffer->start, buffer->length, true);
        start = pages_resize(buffer->start, buffer->length, staging->length);
    }
    buffer->reused_length = start ? at_most(buffer->length, staging->length) : 0;
    buffer->start = start ? start : pages_map(staging);
    buffer->length = staging->length;
    return buffer->start != NULL;
}

struct buffer *buffer_map(const struct mapping *staging, int node)
{
    bool is_fixed = staging->flags & MAP_FIXED;
    struct buffer *kept = is_fixed ? NULL : take_any(BUFFER_KEPT);
    struct buffer *buffer = kept ? kept : take_any(BUFFER_UNUSED);
    if (!buffer)
        return NULL;
    if (!map_pages(buffer, staging, kept)) {
        buffer->state = BUFFER_UNUSED;
        unmap_kept(); /* the driver's own attempt gets all the memory that it would have had */
        return NULL;
    }

    mapped_in_this_operation = true;
    buffer->is_fixed = is_fixed;
    buffer->has_huge_pages = pages_make_huge(buffer->start, buffer->length);
    pages_prefer_node(buffer->start, buffer->length, node);
    prefault_init(&buffer->prefault, buffer->length, pages_touch, buffer->start);
    buffer->state = BUFFER_IN_USE;
    return buffer;
}

struct buffer *buffer_holding(const void *address, size_t size)
{
    for (struct buffer *buffer = buffers; buffer < buffers + BUFFERS_MAX; buffer++)
        if (buffer->state == BUFFER_IN_USE &&
            range_holds(buffer->start, buffer->length, address, size))
            return buffer;
    return NULL;
}

static bool empty_range(const struct buffer *buffer, size_t offset, size_t size)
{
    size = at_most(size, buffer->length - offset);
    return buffer->will_be_kept ? pages_offer_back(buffer->start + offset, size)
                                : pages_discard(buffer->start + offset, size);
}

bool buffer_release(struct buffer *buffer, bool keep)
{
    if (keep && buffer->is_fixed)
        warn_once("boost keeps no buffer: this driver chooses the buffer's address");
    /* The driver may map its own address again at any moment, so that must be free at once. */
    if (buffer->is_fixed || !take(buffer, BUFFER_IN_USE))
        return false;
    if (keep && pages_are_limited()) {
        warn_once("boost keeps no buffer: it would count against the limit on address space");
        keep = false;
    }
    if (keep && buffer->has_huge_pages) {
        buffer->state = BUFFER_SET_ASIDE;
        return true;
    }

    /* A worker's system call must not fail, so the first step is tried here. */
    buffer->will_be_kept = keep;
    bool can_empty = empty_range(buffer, 0, HUGE_PAGE);
    buffer->is_offered_back = keep && can_empty;
    buffer->emptied = can_empty ? HUGE_PAGE : buffer->length;
    buffer->is_empty = false;
    buffer->state = BUFFER_EMPTYING;
    return true;
}

void buffers_disown(void *address, size_t length)
{
    for (struct buffer *buffer = buffers; buffer < buffers + BUFFERS_MAX; buffer++)
        if (buffer->state == BUFFER_IN_USE &&
            ranges_overlap(buffer->start, buffer->length, address, length) &&
            take(buffer, BUFFER_IN_USE))
            buffer->state = BUFFER_UNUSED;
}

/* Reads atomic fields alone: idle workers ask all the time, without counting in `helpers`. */
static bool has_idle_task(struct buffer *buffer, unsigned worker)
{
    switch (atomic_load(&buffer->state)) {
    case BUFFER_IN_USE:
        return prefault_wants(&buffer->prefault, worker);
    case BUFFER_EMPTYING:
        return !buffer->is_empty;
    default:
        return false;
    }
}

static void empty_step(struct buffer *buffer)
{
    size_t offset = atomic_fetch_add(&buffer->emptied, EMPTYING_STEP);
    if (offset < buffer->length)
        empty_range(buffer, offset, EMPTYING_STEP);
    else
        buffer->is_empty = true;
}

bool buffers_do_idle_task(unsigned worker)
{
    for (struct buffer *buffer = buffers; buffer < buffers + BUFFERS_MAX; buffer++) {
        if (!has_idle_task(buffer, worker))
            continue;
        buffer->helpers++;
        enum buffer_state state = buffer->state;
        if (state == BUFFER_IN_USE)
            prefault_step(&buffer->prefault);
        else if (state == BUFFER_EMPTYING)
            empty_step(buffer);
        buffer->helpers--;
        return true;
    }
    return false;
}

static void keep_for_next_checkpoint(struct buffer *buffer)
{
    if (!buffer->is_offered_back || !pages_offer_was_heard()) {
        warn_once("boost keeps no buffer: the kernel could not take it back, as when memory is "
                  "locked or in a sandbox");
        unmap(buffer);
        return;
    }
    pages_pass_to_children(buffer->start, buffer->length, false);
    buffer->state = BUFFER_KEPT;
}

static void finish_emptying(struct buffer *buffer)
{
    while (!buffer->is_empty)
        empty_step(buffer);
    if (!take(buffer, BUFFER_EMPTYING))
        return;
    if (buffer->will_be_kept)
        keep_for_next_checkpoint(buffer);
    else
        unmap(buffer);
}

void buffers_finish_idle_tasks(void)
{
    /* A kept buffer that this checkpoint did not reuse would only make CRIU's image larger. */
    if (atomic_exchange(&mapped_in_this_operation, false))
        unmap_kept();
    for (struct buffer *buffer = buffers; buffer < buffers + BUFFERS_MAX; buffer++) {
        if (buffer->state == BUFFER_IN_USE)
            prefault_pause(&buffer->prefault, 0);
        else if (buffer->state == BUFFER_EMPTYING)
            finish_emptying(buffer);
    }
}

void buffers_keep_those_set_aside(void)
{
    for (struct buffer *buffer; (buffer = take_any(BUFFER_SET_ASIDE));) {
        buffer->is_offered_back = pages_offer_back(buffer->start, buffer->length);
        keep_for_next_checkpoint(buffer);
    }
}

size_t buffers_kept_bytes(void)
{
    size_t bytes = 0;
    for (struct buffer *buffer = buffers; buffer < buffers + BUFFERS_MAX; buffer++)
        bytes += buffer->state == BUFFER_KEPT ? buffer->length : 0;
    return bytes;
}

void buffers_forget_parent(void)
{
    for (struct buffer *buffer = buffers; buffer < buffers + BUFFERS_MAX; buffer++) {
        if (buffer->state != BUFFER_UNUSED)
            *buffer = (struct buffer){0};
    }
}
