#include "preload/store/buffer.h"

#include <errno.h>
#include <string.h>

#include "preload/backing/pages.h"
#include "preload/copy/transfer.h"
#include "preload/store/block.h"
#include "preload/store/io.h"

#define SEGMENTS_PER_SLICE 1024

/*
 * The notes are what a buffer keeps between operations, in one mapping: the flags of `in_memory`,
 * the receipt's page, and an inaccessible page that keeps the kernel from merging the receipt with
 * the next mapping.
 */
static size_t notes_size(const struct stored_buffer *buffer)
{
    return round_up(buffer->layout.segments, host_page_size()) + 2 * host_page_size();
}

static int map_notes(struct stored_buffer *buffer)
{
    size_t size = notes_size(buffer);
    char *notes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (notes == MAP_FAILED)
        return errno;
    buffer->in_memory = (bool *)notes;
    buffer->receipt = (struct store_receipt *)(notes + size - 2 * host_page_size());
    pages_pass_to_children(notes, size, false);
    return mprotect(notes + size - host_page_size(), host_page_size(), PROT_NONE) == 0 ? 0 : errno;
}

int stored_reserve(struct stored_buffer *buffer, const struct mapping *staging)
{
    void *fixed_address = staging->flags & MAP_FIXED ? staging->address : NULL;
    buffer->start = pages_reserve(fixed_address, buffer->length);
    return buffer->start ? map_notes(buffer) : errno;
}

void stored_forget(struct stored_buffer *buffer)
{
    if (buffer->in_memory)
        munmap(buffer->in_memory, notes_size(buffer));
    buffer->in_memory = NULL;
    buffer->has_file = false;
}

/* Two heads, each with space for an index that reaches up to the data, and the segments' counts. */
static size_t open_state_size(const struct stored_buffer *buffer)
{
    return 2 * buffer->layout.data_offset + (buffer->layout.segments + 1) * sizeof(uint32_t);
}

int stored_begin_opening(struct stored_buffer *buffer, bool for_writing)
{
    char *memory = pages_map_own(open_state_size(buffer));
    if (!memory)
        return errno;
    size_t head_size = buffer->layout.data_offset;
    buffer->open.is_writing = for_writing;
    buffer->open.head = (struct file_head *)memory;
    buffer->open.old_head = (struct file_head *)(for_writing ? memory + head_size : memory);
    uint32_t *counts = (uint32_t *)(memory + 2 * head_size);
    buffer->open.filled = for_writing ? counts : NULL;
    buffer->open.data_before = for_writing ? NULL : counts;
    return 0;
}

static enum store_access streamed_as(const struct stored_buffer *buffer)
{
    const struct store_file *file = &buffer->file;
    if (buffer->open.is_arriving)
        return STORE_ARRIVING;
    if (file->is_on_tmpfs)
        return STORE_UNMAPPED;
    return file->is_direct ? STORE_DIRECT : STORE_BUFFERED;
}

int stored_start_access(struct stored_buffer *buffer)
{
    buffer->open.is_arriving = !buffer->open.is_writing && store_is_arriving(&buffer->file);
    /* A mapping doubles the buffer's addresses, which the driver may need under a limit. */
    if (buffer->file.is_on_tmpfs && !buffer->open.is_arriving && !pages_are_limited() &&
        mapped_access.start(buffer) == 0) {
        buffer->open.access = &mapped_access;
        buffer->open.facts.access = STORE_MAPPED;
        return 0;
    }
    int error = streamed_access.start(buffer);
    if (!error) {
        buffer->open.access = &streamed_access;
        buffer->open.facts.access = streamed_as(buffer);
    }
    return error;
}

void stored_stop_writing(struct stored_buffer *buffer)
{
    if (buffer->open.is_writing) {
        buffer->open.access->flush(buffer);
        buffer->open.is_writing = false;
    }
}

void stored_close(struct stored_buffer *buffer)
{
    if (buffer->open.access)
        buffer->open.access->stop(buffer);
    store_file_end_lease(&buffer->file);
    store_file_close(&buffer->file);
    if (buffer->open.head)
        munmap(buffer->open.head, open_state_size(buffer));
    buffer->open = (struct open_state){.facts = buffer->open.facts};
}

size_t stored_segment_size(const struct stored_buffer *buffer, size_t segment)
{
    return at_most(STORE_SEGMENT, buffer->length - segment * STORE_SEGMENT);
}

uint64_t stored_segment_offset(const struct stored_buffer *buffer, size_t segment)
{
    return buffer->layout.data_offset + segment * STORE_SEGMENT;
}

static bool has_hashes(const struct stored_buffer *buffer, size_t segment)
{
    return !bytes_are_zero((char *)hashes_of(buffer->open.head, segment), SEGMENT_HASHES_SIZE);
}

static void mark_data(void *context, size_t slice)
{
    const struct stored_buffer *buffer = context;
    size_t end = at_most((slice + 1) * SEGMENTS_PER_SLICE, buffer->layout.segments);
    for (size_t segment = slice * SEGMENTS_PER_SLICE; segment < end; segment++)
        buffer->open.data_before[segment + 1] = has_hashes(buffer, segment);
}

void stored_count_data(struct stored_buffer *buffer)
{
    size_t segments = buffer->layout.segments;
    pool_run(mark_data, buffer, round_up(segments, SEGMENTS_PER_SLICE) / SEGMENTS_PER_SLICE);
    for (size_t segment = 0; segment < segments; segment++)
        buffer->open.data_before[segment + 1] += buffer->open.data_before[segment];
}

bool stored_is_in_file(const struct stored_buffer *buffer, size_t segment)
{
    const uint32_t *before = buffer->open.data_before;
    return !buffer->in_memory[segment] &&
           (before ? before[segment + 1] > before[segment] : has_hashes(buffer, segment));
}

uint64_t stored_memory_bytes(const struct stored_buffer *buffer)
{
    uint64_t bytes = 0;
    for (size_t segment = 0; segment < buffer->layout.segments; segment++)
        bytes += buffer->in_memory[segment] ? stored_segment_size(buffer, segment) : 0;
    return bytes;
}

uint64_t stored_zero_bytes(const struct stored_buffer *buffer)
{
    uint64_t bytes = 0;
    for (size_t segment = 0; segment < buffer->layout.segments; segment++)
        if (!buffer->in_memory[segment] && !stored_is_in_file(buffer, segment))
            bytes += stored_segment_size(buffer, segment);
    return bytes;
}

void stored_note_failed_write(struct stored_buffer *buffer, int error)
{
    if (buffer->problem)
        return;
    bool is_full = error == ENOSPC || error == EDQUOT || error == EFBIG;
    buffer->problem = is_full           ? STORE_NO_ROOM
                      : error == ENOMEM ? STORE_NO_MEMORY
                                        : STORE_WRITE_FAILED;
    buffer->error = error;
}

void stored_note_loss(struct stored_buffer *buffer, int error)
{
    buffer->problem = STORE_LOST;
    buffer->error = error;
}

/* The second try is for a process that has run out of mappings: it needs no new mapping. */
static bool make_accessible(const struct stored_buffer *buffer, char *start, size_t size)
{
    pages_make_huge(buffer->start, buffer->length);
    return mprotect(start, size, PROT_READ | PROT_WRITE) == 0 ||
           mprotect(buffer->start, buffer->length, PROT_READ | PROT_WRITE) == 0;
}

void stored_move_to_memory(struct stored_buffer *buffer, size_t segment, const char *bytes)
{
    char *into = buffer->start + segment * STORE_SEGMENT;
    size_t size = stored_segment_size(buffer, segment);
    if (buffer->in_memory[segment])
        return;
    if (!make_accessible(buffer, into, size)) {
        stored_note_loss(buffer, errno);
        return;
    }

    struct store_hash *hash = hashes_of(buffer->open.head, segment);
    for (size_t at = 0; at < size; at += STORE_BLOCK, hash++) {
        if (block_is_zero(*hash))
            continue;
        if (bytes && block_matches(bytes + at, *hash))
            memcpy(into + at, bytes + at, at_most(STORE_BLOCK, size - at));
        else
            stored_note_loss(buffer, EIO);
        *hash = ZERO_BLOCK;
    }
    buffer->in_memory[segment] = true;
}

void stored_move_all_to_memory(struct stored_buffer *buffer)
{
    stored_stop_writing(buffer);
    for (size_t segment = 0; segment < buffer->layout.segments; segment++) {
        bool is_in_file = stored_is_in_file(buffer, segment);
        stored_move_to_memory(buffer, segment,
                              is_in_file ? buffer->open.access->get(buffer, segment) : NULL);
        /*
         * The file gives the segment up, so that tmpfs and the process never both hold its bytes.
         */
        if (is_in_file && !buffer->has_file)
            store_punch(&buffer->file, stored_segment_offset(buffer, segment), STORE_SEGMENT);
    }
}
