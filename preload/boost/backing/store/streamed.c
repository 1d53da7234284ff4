/*
 * A file on a disk, through a ring: segment N passes through slot N modulo the ring's size. The
 * driver's thread fills or empties some slots while threads of our own write or read the others. A
 * slot is used again only when its write has succeeded, or its bytes have been moved to memory.
 */
#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <string.h>

#include "common/write_signals.h"
#include "preload/boost/backing/pages.h"
#include "preload/boost/backing/store/buffer.h"
#include "preload/boost/backing/store/io.h"
#include "preload/boost/workers/raw_syscall.h"

#define NO_SEGMENT SIZE_MAX

/* Reading ahead spares so many segments behind the copy, which the driver reads out of order. */
#define KEPT_BEHIND (2 * ACCESS_WINDOW)
_Static_assert(RING_SLOTS > KEPT_BEHIND, "the ring has room to read ahead");

static void sleep_while(atomic_uint *word, unsigned value)
{
    while (*word == value)
        raw_syscall(SYS_futex, (long)word, FUTEX_WAIT_PRIVATE, value, 0);
}

static void wake(atomic_uint *word, int sleepers)
{
    raw_syscall(SYS_futex, (long)word, FUTEX_WAKE_PRIVATE, sleepers, 0);
}

static struct ring_slot *slot_of(struct streamed_access *streamed, size_t segment)
{
    return &streamed->slots[segment % streamed->slot_count];
}

static char *bytes_of(const struct streamed_access *streamed, const struct ring_slot *slot)
{
    return streamed->ring + (slot - streamed->slots) * STORE_SEGMENT;
}

static void carry_out(struct stored_buffer *buffer, struct ring_slot *slot)
{
    char *bytes = bytes_of(&buffer->streamed, slot) + slot->task.start;
    uint64_t offset = stored_segment_offset(buffer, slot->segment) + slot->task.start;
    size_t size = slot->task.size;
    slot->error = slot->task.is_write ? store_write(&buffer->file, bytes, offset, size)
                                      : store_read(&buffer->file, bytes, offset, size);
    if (slot->task.is_write && !slot->error)
        buffer->streamed.written_bytes += size;
    slot->is_busy = false;
    wake(&slot->is_busy, 1);
}

static void serve_queue(void *context)
{
    struct stored_buffer *buffer = context;
    struct streamed_access *streamed = &buffer->streamed;
    for (;;) {
        unsigned wakeups = streamed->wakeups, next = streamed->taken;
        if (next != streamed->queued) {
            unsigned slot = streamed->queue[next % RING_SLOTS];
            if (atomic_compare_exchange_strong(&streamed->taken, &next, next + 1))
                carry_out(buffer, &streamed->slots[slot]);
        } else if (streamed->is_stopping) {
            return;
        } else {
            sleep_while(&streamed->wakeups, wakeups);
        }
    }
}

static void submit(struct stored_buffer *buffer, struct ring_slot *slot, struct ring_task task)
{
    struct streamed_access *streamed = &buffer->streamed;
    slot->task = task;
    slot->is_busy = true;
    if (streamed->thread_count == 0) {
        WITHOUT_WRITE_SIGNALS(carry_out(buffer, slot));
        return;
    }
    streamed->queue[streamed->queued % RING_SLOTS] = slot - streamed->slots;
    streamed->queued++;
    streamed->wakeups++;
    wake(&streamed->wakeups, 1);
}

/* Waits for the slot's read or write. If that has failed, the slot is empty afterwards. */
static void settle(struct stored_buffer *buffer, struct ring_slot *slot)
{
    sleep_while(&slot->is_busy, true);
    if (!slot->error)
        return;
    if (slot->task.is_write) {
        stored_note_failed_write(buffer, slot->error);
        stored_move_to_memory(buffer, slot->segment, bytes_of(&buffer->streamed, slot));
    }
    buffer->open.facts.error = slot->error;
    *slot = (struct ring_slot){.segment = NO_SEGMENT};
}

/* From the first changed block to the last. With reuse, there is often none. */
static void save_if_changed(struct stored_buffer *buffer, struct ring_slot *slot)
{
    if (slot->segment == NO_SEGMENT || !stored_is_in_file(buffer, slot->segment))
        return;
    const struct store_hash *now = hashes_of(buffer->open.head, slot->segment);
    struct store_hash *on_file = hashes_of(buffer->open.old_head, slot->segment);
    size_t first = 0, end = STORE_BLOCKS_PER_SEGMENT;
    while (first < end && store_hash_equal(now[first], on_file[first]))
        first++;
    while (first < end && store_hash_equal(now[end - 1], on_file[end - 1]))
        end--;
    if (first == end)
        return;
    memcpy(on_file, now, SEGMENT_HASHES_SIZE);
    submit(buffer, slot,
           (struct ring_task){true, first * STORE_BLOCK, (end - first) * STORE_BLOCK});
}

static void load(struct stored_buffer *buffer, struct ring_slot *slot, size_t segment)
{
    save_if_changed(buffer, slot);
    settle(buffer, slot);
    slot->segment = segment;
    if (stored_is_in_file(buffer, segment))
        submit(buffer, slot, (struct ring_task){.size = STORE_SEGMENT});
}

static void read_ahead(struct stored_buffer *buffer, size_t first)
{
    struct streamed_access *streamed = &buffer->streamed;
    size_t end = at_most(first + RING_SLOTS - KEPT_BEHIND, buffer->layout.segments);
    for (size_t segment = first; segment < end; segment++) {
        struct ring_slot *slot = slot_of(streamed, segment);
        if (slot->segment != segment && !slot->is_busy && stored_is_in_file(buffer, segment))
            load(buffer, slot, segment);
    }
}

static char *get(struct stored_buffer *buffer, size_t segment)
{
    struct streamed_access *streamed = &buffer->streamed;
    struct ring_slot *slot = slot_of(streamed, segment);
    if (slot->segment != segment)
        load(buffer, slot, segment);

    bool goes_forward = segment > streamed->last_got && segment - streamed->last_got <= RING_SLOTS;
    if (goes_forward && !buffer->open.is_writing)
        read_ahead(buffer, segment + 1);
    streamed->last_got = segment;

    settle(buffer, slot);
    return slot->segment == segment ? bytes_of(streamed, slot) : NULL;
}

static void filled(struct stored_buffer *buffer, size_t segment)
{
    struct ring_slot *slot = slot_of(&buffer->streamed, segment);
    if (slot->segment == segment)
        save_if_changed(buffer, slot);
}

static void flush(struct stored_buffer *buffer)
{
    struct streamed_access *streamed = &buffer->streamed;
    for (size_t i = 0; i < streamed->slot_count; i++)
        save_if_changed(buffer, &streamed->slots[i]);
    for (size_t i = 0; i < streamed->slot_count; i++)
        settle(buffer, &streamed->slots[i]);
    buffer->open.facts.written_bytes = streamed->written_bytes;
}

static int start(struct stored_buffer *buffer)
{
    struct streamed_access *streamed = &buffer->streamed;
    *streamed =
        (struct streamed_access){.slot_count = at_most(buffer->layout.segments, RING_SLOTS)};
    streamed->ring = pages_map_own(streamed->slot_count * STORE_SEGMENT);
    if (!streamed->ring)
        return errno;
    pages_prefer_node(streamed->ring, streamed->slot_count * STORE_SEGMENT, buffer->context->node);
    for (size_t i = 0; i < streamed->slot_count; i++)
        streamed->slots[i].segment = NO_SEGMENT;

    bool has_one_writer = buffer->open.is_writing && !buffer->file.is_direct; /* see io.h */
    size_t wanted = has_one_writer ? 1 : at_most(streamed->slot_count, RING_THREADS);
    while (streamed->thread_count < wanted &&
           thread_start(&streamed->threads[streamed->thread_count], serve_queue, buffer, NULL))
        streamed->thread_count++;

    if (!buffer->open.is_writing)
        read_ahead(buffer, 0); /* beside the driver's setup */
    return 0;
}

static void stop(struct stored_buffer *buffer)
{
    struct streamed_access *streamed = &buffer->streamed;
    streamed->is_stopping = true;
    streamed->wakeups++;
    wake(&streamed->wakeups, INT_MAX);
    for (unsigned i = 0; i < streamed->thread_count; i++)
        thread_join(&streamed->threads[i]);
    munmap(streamed->ring, streamed->slot_count * STORE_SEGMENT);
}

const struct access streamed_access = {
    .start = start,
    .get = get,
    .filled = filled,
    .flush = flush,
    .stop = stop,
};
