/*
 * A staging buffer whose bytes go to a file.
 *
 * The driver gets a range of addresses that cannot be touched, so that an access which is not one
 * of its memcpy calls fails loudly and never sees wrong bytes. Each segment of 2 MiB is in one of
 * three places:
 *
 *     nowhere     all its blocks are zeros, as at the start
 *     the file    its hashes say which blocks hold data
 *     memory      the file did not take it; that part of the range has become ordinary memory
 *
 * One thread at a time has the buffer, and the workers help that thread.
 */
#pragma once

#include "preload/backing/backing.h"
#include "preload/store/access.h"
#include "preload/store/file.h"

/* A process has one buffer for each GPU. Any more stay in memory. */
#define STORED_BUFFERS_MAX 16

/* The start of a file, as it is read and written. */
struct file_head {
    union {
        struct store_header header;
        char padding[STORE_INDEX_OFFSET];
    };
    struct store_hash index[];
};

/* What a buffer has only while its file is open. */
struct open_state {
    const struct access *access; /* NULL until the data can be reached */
    bool is_writing;
    bool is_arriving; /* a restore's file is still being filled */
    struct file_head *head;
    /* The hashes of what the file holds, to skip writing it again. In a restore, this is `head`. */
    struct file_head *old_head;
    uint32_t *filled; /* of each segment, the bytes that the driver has written */
    /* In a restore: for each segment, and for the end, how many before it hold data in the file. */
    uint32_t *data_before;
    int64_t last_copy_ns;     /* when the driver's last copy ended, or 0 */
    struct event_store facts; /* for this operation's event; they outlast the closing */
};

struct stored_buffer {
    char *start;
    size_t length;
    struct store_layout layout;
    const struct backing_context *context;

    bool *in_memory; /* for each segment */
    struct store_receipt *receipt;
    bool has_file;              /* and the receipt names it */
    enum store_problem problem; /* why a part is in memory, or lost */
    int error;

    struct store_file file;
    struct open_state open;
    struct mapped_access mapped;
    struct streamed_access streamed;
};

/* Reserves the buffer's range and the receipt's page. Returns 0 or an errno value. */
int stored_reserve(struct stored_buffer *buffer, const struct mapping *staging);

/* Frees all that the buffer holds except its range, which is the driver's. */
void stored_forget(struct stored_buffer *buffer);

/* Maps the memory for the two heads. Returns 0 or an errno value. */
int stored_begin_opening(struct stored_buffer *buffer, bool for_writing);

/* Fills `data_before`, once the index has been read. */
void stored_count_data(struct stored_buffer *buffer);

/* Once the file is open: maps it where that is fast and safe, and else streams it. */
int stored_start_access(struct stored_buffer *buffer);

void stored_stop_writing(struct stored_buffer *buffer);
void stored_close(struct stored_buffer *buffer);

static inline struct store_hash *hashes_of(struct file_head *head, size_t segment)
{
    return head->index + segment * STORE_BLOCKS_PER_SEGMENT;
}

#define SEGMENT_HASHES_SIZE (STORE_BLOCKS_PER_SEGMENT * sizeof(struct store_hash))

/* How many of the buffer's bytes lie in the segment. The last segment may be short. */
size_t stored_segment_size(const struct stored_buffer *buffer, size_t segment);

uint64_t stored_segment_offset(const struct stored_buffer *buffer, size_t segment);
bool stored_is_in_file(const struct stored_buffer *buffer, size_t segment);
uint64_t stored_memory_bytes(const struct stored_buffer *buffer);
uint64_t stored_zero_bytes(const struct stored_buffer *buffer);

/*
 * The first problem noted is kept, unless a loss follows. After it, no more bytes go to the file.
 */
void stored_note_failed_write(struct stored_buffer *buffer, int error);
void stored_note_loss(struct stored_buffer *buffer, int error);

/*
 * `bytes` is what the access has of the segment, or NULL. A block that is missing or wrong there is
 * lost.
 */
void stored_move_to_memory(struct stored_buffer *buffer, size_t segment, const char *bytes);

/* Moves every segment to memory, so that the file is no longer needed. */
void stored_move_all_to_memory(struct stored_buffer *buffer);

/* checkpoint.c */

/* On failure it notes the problem, and leaves nothing behind. */
bool stored_create(struct stored_buffer *buffer, const struct mapping *staging,
                   const struct backing_context *context);

/* Afterwards the buffer has a file with a receipt, or is all in memory, or is lost. */
void stored_commit(struct stored_buffer *buffer);

/* copy.c: one of the driver's copies, of any length and offset, into or out of a stored buffer. */

/* What the file does not take goes to memory. Returns whether all was zeros, and needed no place.
 */
bool stored_write(struct stored_buffer *buffer, size_t offset, const char *from, size_t size);

bool stored_is_zero(const struct stored_buffer *buffer, size_t offset, size_t size);

/* Unless the result is STORE_FINE, `into` may hold wrong bytes. */
enum store_problem stored_read(struct stored_buffer *buffer, char *into, size_t offset,
                               size_t size);

/* restore.c */

/* On failure the buffer is closed and as it was, and `open.facts.error` may say more. */
enum store_problem stored_open(struct stored_buffer *buffer);

/* Reads the head of an open file, which is to have that header. Sets `error` to errno or 0. */
enum store_problem store_read_head(struct store_file *file, const struct store_header *expected,
                                   struct file_head *head, int *error);
