/*
 * A file on a disk, through a ring: segment N passes through slot N modulo the ring's size. The
 * driver's thread fills or empties some slots while threads of our own write or read the others. A
 * slot is used again only when its write has succeeded, or its bytes have been moved to memory.
 *
 * In a restore, N counts only the segments that hold data. So reading ahead reaches across a run of
 * zeros, and the disk works while the GPU receives them.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>

#include "common/host.h"
#include "common/write_signals.h"
#include "preload/backing/pages.h"
#include "preload/store/block.h"
#include "preload/store/buffer.h"
#include "preload/store/io.h"
#include "preload/workers/futex.h"
#include "preload/workers/raw_syscall.h"

#define NO_SEGMENT SIZE_MAX

/* Reading ahead spares so many segments behind the copy, which the driver reads out of order. */
#define KEPT_BEHIND (2 * ACCESS_WINDOW)
_Static_assert(RING_SLOTS > KEPT_BEHIND, "the ring has room to read ahead");

/* A fast disk reads one segment in the time that the GPU takes for so many segments of zeros. */
#define ZEROS_PER_READ 16

/* The most that a ring grows to: this size, and this part of the memory that is free. */
#define LARGEST_RING (4 * GIB)
#define PART_OF_FREE_MEMORY 32

static size_t turn_of(const struct stored_buffer *buffer, size_t segment)
{
    return buffer->open.data_before ? buffer->open.data_before[segment] : segment;
}

static struct ring_slot *slot_of(struct stored_buffer *buffer, size_t segment)
{
    return &buffer->streamed.slots[turn_of(buffer, segment) % buffer->streamed.slot_count];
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
    if (buffer->open.is_arriving)
        store_await_arrival(&buffer->file, offset, size);
    if (buffer->streamed.cached_end)
        store_use_cache(&buffer->file, slot->segment < buffer->streamed.cached_end);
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
        if (streamed->is_stopping)
            return;
        if (next != streamed->queued) {
            unsigned slot = streamed->queue[next % streamed->slot_count];
            if (atomic_compare_exchange_strong(&streamed->taken, &next, next + 1))
                carry_out(buffer, &streamed->slots[slot]);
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
    streamed->queue[streamed->queued % streamed->slot_count] = slot - streamed->slots;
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

/* Writes from the first changed block to the last. With reuse, often no block has changed. */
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
    /* The copy skips a block of zeros, so its place in the slot still has earlier bytes. */
    for (size_t block = first; block < end; block++)
        if (block_is_zero(now[block]))
            memset(bytes_of(&buffer->streamed, slot) + block * STORE_BLOCK, 0, STORE_BLOCK);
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
    size_t end_turn = turn_of(buffer, first) + MAX(streamed->slot_count, RING_SLOTS) - KEPT_BEHIND;
    size_t segment = MAX(first, streamed->next_ahead);
    for (; segment < buffer->layout.segments && turn_of(buffer, segment) < end_turn; segment++) {
        if (!stored_is_in_file(buffer, segment))
            continue;
        struct ring_slot *slot = slot_of(buffer, segment);
        if (slot->segment != segment && !slot->is_busy)
            load(buffer, slot, segment);
    }
    streamed->next_ahead = segment;
}

static char *get(struct stored_buffer *buffer, size_t segment)
{
    struct streamed_access *streamed = &buffer->streamed;
    struct ring_slot *slot = slot_of(buffer, segment);
    if (slot->segment != segment)
        load(buffer, slot, segment);

    size_t turn = turn_of(buffer, segment), last_turn = turn_of(buffer, streamed->last_got);
    if (turn < last_turn || turn - last_turn > RING_SLOTS)
        streamed->next_ahead = 0; /* a jump: look again when the copies go on from here */
    else if (turn > last_turn && !buffer->open.is_writing)
        read_ahead(buffer, segment + 1);
    streamed->last_got = segment;

    settle(buffer, slot);
    return slot->segment == segment ? bytes_of(streamed, slot) : NULL;
}

static void filled(struct stored_buffer *buffer, size_t segment)
{
    struct ring_slot *slot = slot_of(buffer, segment);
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

/* The most segments that the disk can read while zeros pass, and that the copy needs afterwards. */
static size_t readable_beside_zeros(const struct stored_buffer *buffer)
{
    const uint32_t *before = buffer->open.data_before;
    size_t end = buffer->layout.segments, most = 0;
    for (size_t segment = 0; segment < end; segment++)
        most = MAX(most, at_most((segment - before[segment]) / ZEROS_PER_READ,
                                 before[end] - before[segment]));
    return most;
}

static size_t affordable_slots(void)
{
    struct cgroup_memory group = cgroup_memory(0);
    int64_t free_bytes = pages_are_limited() ? 0 : host_memory_available();
    if (group.limit >= 0)
        free_bytes = MIN(free_bytes, group.limit - group.used);
    return at_most(MAX(free_bytes, 0) / PART_OF_FREE_MEMORY, LARGEST_RING) / STORE_SEGMENT;
}

static size_t slots_for(const struct stored_buffer *buffer)
{
    bool is_disk_restore = !buffer->open.is_writing && !buffer->file.is_on_tmpfs;
    size_t more = is_disk_restore ? readable_beside_zeros(buffer) : 0;
    size_t slots = more ? at_most(RING_SLOTS + more, affordable_slots()) : 0;
    return at_most(MAX(slots, RING_SLOTS), buffer->layout.segments);
}

/* The slots' bytes, then the slots, then the queue. */
static size_t ring_size(const struct streamed_access *streamed)
{
    return streamed->slot_count *
           (STORE_SEGMENT + sizeof *streamed->slots + sizeof *streamed->queue);
}

/* `ckscope restore` reads the start of the file into the page cache while CRIU works. A file that
 * is arriving passes through the cache whole. */
static size_t find_cached_end(struct stored_buffer *buffer)
{
    if (buffer->open.is_writing || !buffer->file.is_direct)
        return 0;
    if (buffer->open.is_arriving)
        return buffer->layout.segments;
    size_t end = 0;
    store_use_cache(&buffer->file, true);
    raw_syscall(SYS_fadvise64, buffer->file.fd, 0, 0,
                POSIX_FADV_RANDOM); /* a miss reads one page */
    for (size_t segment = 0; segment < buffer->layout.segments; segment++) {
        if (!stored_is_in_file(buffer, segment))
            continue;
        if (!store_is_cached(&buffer->file, stored_segment_offset(buffer, segment + 1) - 1))
            break;
        end = segment + 1;
    }
    store_use_cache(&buffer->file, false);
    return end;
}

static int start(struct stored_buffer *buffer)
{
    struct streamed_access *streamed = &buffer->streamed;
    *streamed = (struct streamed_access){.slot_count = slots_for(buffer),
                                         .cached_end = find_cached_end(buffer)};
    streamed->ring = pages_map_own(ring_size(streamed));
    if (!streamed->ring)
        return errno;
    pages_prefer_node(streamed->ring, ring_size(streamed), buffer->context->node);
    streamed->slots = (struct ring_slot *)(streamed->ring + streamed->slot_count * STORE_SEGMENT);
    streamed->queue = (atomic_uint *)(streamed->slots + streamed->slot_count);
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
    munmap(streamed->ring, ring_size(streamed));
}

const struct access streamed_access = {
    .start = start,
    .get = get,
    .filled = filled,
    .flush = flush,
    .stop = stop,
};
