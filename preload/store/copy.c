/*
 * A copy is taken a few segments at a time, and those are shared among the workers by block. Each
 * block is hashed by the thread that copies it, while it is in that core's cache.
 */
#include <errno.h>
#include <string.h>

#include "common/clock.h"
#include "preload/store/block.h"
#include "preload/store/buffer.h"
#include "preload/workers/workers.h"

#define CACHE_LINE 64
#define PREFETCHED_PER_PAGE KIB

struct window {
    struct stored_buffer *buffer;
    char *driver_bytes;
    size_t offset; /* in the buffer */
    size_t size;
    size_t first_segment, end_segment;
    char *segments[ACCESS_WINDOW]; /* NULL: all zeros, or in memory, or lost */
    atomic_bool is_damaged;
};

/* What a window has of one block. */
struct piece {
    char *driver_bytes;
    size_t size;
    char *in_memory; /* the piece itself, if its segment is there */
    char *block;     /* else the whole block, if its segment was got */
    size_t start;    /* in the block */
    size_t number;
};

static struct window window_at(struct stored_buffer *buffer, const char *driver_bytes,
                               size_t offset, size_t size)
{
    size_t first = offset / STORE_SEGMENT;
    size = at_most(size, (first + ACCESS_WINDOW) * STORE_SEGMENT - offset);
    return (struct window){
        .buffer = buffer,
        .driver_bytes = (char *)driver_bytes,
        .offset = offset,
        .size = size,
        .first_segment = first,
        .end_segment = (offset + size - 1) / STORE_SEGMENT + 1,
    };
}

/* The window's bytes in that block or segment. */
static size_t share_of(const struct window *window, size_t number, size_t unit)
{
    size_t end = at_most(window->offset + window->size, (number + 1) * unit);
    return end - (window->offset > number * unit ? window->offset : number * unit);
}

static size_t blocks_of(const struct window *window)
{
    return (window->offset + window->size - 1) / STORE_BLOCK + 1 - window->offset / STORE_BLOCK;
}

static struct piece piece_of(const struct window *window, size_t slice)
{
    size_t number = window->offset / STORE_BLOCK + slice;
    size_t offset = slice == 0 ? window->offset : number * STORE_BLOCK;
    size_t segment = offset / STORE_SEGMENT;
    char *segment_bytes = window->segments[segment - window->first_segment];
    return (struct piece){
        .driver_bytes = window->driver_bytes + (offset - window->offset),
        .size = share_of(window, number, STORE_BLOCK),
        .in_memory = window->buffer->in_memory[segment] ? window->buffer->start + offset : NULL,
        .block = segment_bytes ? segment_bytes + number * STORE_BLOCK % STORE_SEGMENT : NULL,
        .start = offset % STORE_BLOCK,
        .number = number,
    };
}

static void for_each_piece(struct window *window, pool_task *task)
{
    if (window->size >= SMALLEST_SHARED_COPY) {
        workers_adjust();
        pool_run(task, window, blocks_of(window));
        return;
    }
    for (size_t slice = 0; slice < blocks_of(window); slice++)
        task(window, slice);
}

static char *get_timed(struct stored_buffer *buffer, size_t segment)
{
    int64_t start_ns = monotonic_ns();
    char *bytes = buffer->open.access->get(buffer, segment);
    buffer->open.facts.wait_ns += monotonic_ns() - start_ns;
    return bytes;
}

/* Hashing after the copy is faster, as the copy's loads and stores then wait for memory at once. */
static void write_whole_block(const struct stored_buffer *buffer, const struct piece *piece)
{
    struct store_hash *hash = &buffer->open.head->index[piece->number];
    struct store_hash *on_file = &buffer->open.old_head->index[piece->number];
    const char *from = piece->driver_bytes;
    if (bytes_are_zero(from, STORE_BLOCK)) {
        *hash = ZERO_BLOCK;
        return;
    }
    if (buffer->open.access->is_in_place && !block_is_zero(*on_file)) {
        if (block_matches(from, *on_file)) {
            *hash = *on_file;
            return;
        }
        *on_file = ZERO_BLOCK;
    }
    buffer->context->vector->copy(piece->block, from, STORE_BLOCK);
    *hash = store_hash_of(from, STORE_BLOCK);
}

/* Returns false if the rest of the block, which may have come back from the file, is wrong. */
static bool write_part_of_block(const struct stored_buffer *buffer, const struct piece *piece)
{
    struct store_hash *hash = &buffer->open.head->index[piece->number];
    if (block_is_zero(*hash))
        memset(piece->block, 0, STORE_BLOCK);
    else if (!block_matches(piece->block, *hash))
        return false;
    memcpy(piece->block + piece->start, piece->driver_bytes, piece->size);
    *hash = block_hash(piece->block);
    if (buffer->open.access->is_in_place)
        buffer->open.old_head->index[piece->number] = ZERO_BLOCK;
    return true;
}

static void write_piece(void *context, size_t slice)
{
    struct window *window = context;
    const struct stored_buffer *buffer = window->buffer;
    struct piece piece = piece_of(window, slice);
    if (piece.in_memory)
        buffer->context->vector->copy_and_evict(piece.in_memory, piece.driver_bytes, piece.size);
    else if (piece.block && piece.size == STORE_BLOCK)
        write_whole_block(buffer, &piece);
    else if (piece.block && !write_part_of_block(buffer, &piece))
        window->is_damaged = true;
}

bool stored_is_zero(const struct stored_buffer *buffer, size_t offset, size_t size)
{
    size_t last = offset + size - 1;
    for (size_t segment = offset / STORE_SEGMENT; segment <= last / STORE_SEGMENT; segment++)
        if (buffer->in_memory[segment])
            return false;
    const struct store_hash *first = &buffer->open.head->index[offset / STORE_BLOCK];
    size_t blocks = last / STORE_BLOCK + 1 - offset / STORE_BLOCK;
    return bytes_are_zero((const char *)first, blocks * sizeof *first);
}

/* Zeros over zeros, the common case for an unused cache, need no place at all. */
static bool changes_nothing(const struct window *window)
{
    if (!stored_is_zero(window->buffer, window->offset, window->size))
        return false;
    workers_adjust(); /* they may have left before the first chunk */
    return transfer_is_zero(window->driver_bytes, window->size);
}

/*
 * Gives NULL after moving the segment to memory. A file that has its final name is never changed.
 */
static char *place_to_write(struct stored_buffer *buffer, size_t segment)
{
    if (buffer->in_memory[segment])
        return NULL;
    bool may_write = buffer->open.is_writing && !buffer->problem;
    char *bytes =
        may_write || stored_is_in_file(buffer, segment) ? get_timed(buffer, segment) : NULL;
    if (may_write && bytes)
        return bytes;
    if (may_write)
        stored_note_failed_write(buffer, buffer->open.facts.error);
    stored_move_to_memory(buffer, segment, bytes);
    return NULL;
}

static void count_as_filled(const struct window *window)
{
    struct stored_buffer *buffer = window->buffer;
    for (size_t segment = window->first_segment; segment < window->end_segment; segment++) {
        uint32_t *filled = &buffer->open.filled[segment];
        size_t size = stored_segment_size(buffer, segment);
        *filled = at_most(*filled + share_of(window, segment, STORE_SEGMENT), size);
        if (*filled == size)
            buffer->open.access->filled(buffer, segment);
    }
}

static bool write_window(struct window *window)
{
    struct stored_buffer *buffer = window->buffer;
    bool is_zero = changes_nothing(window);
    if (!is_zero) {
        for (size_t segment = window->first_segment; segment < window->end_segment; segment++)
            window->segments[segment - window->first_segment] = place_to_write(buffer, segment);
        for_each_piece(window, write_piece);
    }
    if (window->is_damaged)
        stored_note_loss(buffer, EIO);
    if (buffer->open.is_writing)
        count_as_filled(window);
    return is_zero;
}

bool stored_write(struct stored_buffer *buffer, size_t offset, const char *from, size_t size)
{
    bool is_zero = true;
    for (size_t done = 0; done < size;) {
        struct window window = window_at(buffer, from + done, offset + done, size - done);
        is_zero &= write_window(&window);
        done += window.size;
    }
    return is_zero;
}

/* The processor's prefetcher stops at each small page. This starts it in all of a block's. */
static void prefetch(const char *block)
{
    for (size_t line = 0; line < PREFETCHED_PER_PAGE; line += CACHE_LINE)
        for (size_t page = 0; page < STORE_BLOCK; page += SMALL_PAGE)
            __builtin_prefetch(block + page + line, 0, 2);
}

/* The whole block is checked, however little of it is wanted. */
static void read_piece(void *context, size_t slice)
{
    static const char zeros[STORE_BLOCK];
    struct window *window = context;
    struct piece piece = piece_of(window, slice);
    copy_function *copy = window->buffer->context->vector->copy;
    if (piece.in_memory) {
        copy(piece.driver_bytes, piece.in_memory, piece.size);
        return;
    }
    struct store_hash hash = window->buffer->open.head->index[piece.number];
    if (block_is_zero(hash)) {
        copy(piece.driver_bytes, zeros, piece.size);
        return;
    }
    prefetch(piece.block);
    copy(piece.driver_bytes, piece.block + piece.start, piece.size);
    if (!block_matches(piece.block, hash))
        window->is_damaged = true;
}

static enum store_problem read_window(struct window *window)
{
    struct stored_buffer *buffer = window->buffer;
    for (size_t segment = window->first_segment; segment < window->end_segment; segment++) {
        if (!stored_is_in_file(buffer, segment))
            continue;
        char *bytes = get_timed(buffer, segment);
        if (!bytes && !buffer->in_memory[segment])
            return STORE_UNREADABLE_DATA;
        window->segments[segment - window->first_segment] = bytes;
        buffer->open.facts.read_bytes += share_of(window, segment, STORE_SEGMENT);
    }
    if (buffer->problem == STORE_LOST)
        return STORE_LOST;
    for_each_piece(window, read_piece);
    return window->is_damaged ? STORE_DAMAGED_DATA : STORE_FINE;
}

enum store_problem stored_read(struct stored_buffer *buffer, char *into, size_t offset, size_t size)
{
    enum store_problem problem = STORE_FINE;
    for (size_t done = 0; done < size && !problem;) {
        struct window window = window_at(buffer, into + done, offset + done, size - done);
        problem = read_window(&window);
        done += window.size;
    }
    return problem;
}
