/* A stored buffer's file, from its creation to its receipt. */
#include <errno.h>
#include <string.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/write_signals.h"
#include "preload/store/buffer.h"
#include "preload/store/io.h"
#include "preload/store/reuse.h"

static int write_head(struct stored_buffer *buffer, uint64_t offset, size_t size)
{
    int error;
    const char *bytes = (const char *)buffer->open.head + offset;
    WITHOUT_WRITE_SIGNALS(error = store_write(&buffer->file, bytes, offset, size));
    return error;
}

static int open_file(struct stored_buffer *buffer)
{
    const char *folder = buffer->context->settings->store;
    struct store_id *id = &buffer->open.head->header.id;
    /* libc's getrandom is a cancellation point, and from glibc 2.41 takes a lock. */
    if (syscall(SYS_getrandom, id, sizeof *id, GRND_NONBLOCK) != sizeof *id)
        return errno;
    int error = store_file_choose_path(&buffer->file, folder, *id);
    if (error)
        return error;
    buffer->open.facts.reused = reuse_take_over(buffer);
    return buffer->open.facts.reused ? 0 : store_file_create(&buffer->file, folder);
}

static int prepare(struct stored_buffer *buffer, const struct mapping *staging)
{
    /* The range comes first, so that no mapping of ours can land on the driver's fixed address. */
    int error = stored_reserve(buffer, staging);
    if (error || (error = stored_begin_opening(buffer, true)))
        return error;
    if ((error = open_file(buffer))) {
        buffer->problem = error == ENOSPC || error == EDQUOT ? STORE_NO_ROOM : STORE_CANNOT_CREATE;
        buffer->error = error;
        return error;
    }
    /* This header has no magic yet, so writing it marks a reused file as not whole. */
    if ((error = write_head(buffer, 0, STORE_INDEX_OFFSET)) ||
        (error = store_file_resize(&buffer->file, &buffer->layout)))
        return error;
    return stored_start_access(buffer);
}

bool stored_create(struct stored_buffer *buffer, const struct mapping *staging,
                   const struct backing_context *context)
{
    buffer->context = context;
    buffer->start = NULL;
    buffer->length = staging->length;
    buffer->layout = store_layout_of(staging->length);
    buffer->problem = STORE_FINE;
    buffer->error = 0;
    buffer->file.naming = HAS_NO_NAME; /* the name that it had was another checkpoint's */

    int error = buffer->length <= STORE_LENGTH_MAX ? prepare(buffer, staging) : EFBIG;
    if (error) {
        stored_note_failed_write(buffer, error);
        store_file_remove(&buffer->file);
        stored_close(buffer);
        stored_forget(buffer);
        if (buffer->start && !(staging->flags & MAP_FIXED))
            munmap(buffer->start, buffer->length);
    }
    return !error;
}

/*
 * The file's space was allocated ahead of the copy, or by the checkpoint before. A failure matters
 * only in a reused file, which would keep that checkpoint's bytes.
 */
static int punch_what_is_not_in_file(struct stored_buffer *buffer)
{
    size_t run = 0;
    for (size_t segment = 0; segment <= buffer->layout.segments; segment++) {
        if (segment < buffer->layout.segments && !stored_is_in_file(buffer, segment)) {
            run++;
        } else if (run) {
            int error = store_punch(&buffer->file, stored_segment_offset(buffer, segment - run),
                                    run * STORE_SEGMENT);
            if (error && buffer->open.facts.reused)
                return error;
            run = 0;
        }
    }
    return 0;
}

/*
 * After a failure, a disk keeps what it has taken, since the process may lack the memory. tmpfs
 * does not: it is memory too, and a full /dev/shm would break its other users.
 */
static bool is_worth_keeping(const struct stored_buffer *buffer)
{
    if (!buffer->problem)
        return true;
    return buffer->problem != STORE_LOST && !buffer->file.is_on_tmpfs &&
           (buffer->open.facts.written_bytes > 0 || buffer->open.facts.reused);
}

static int complete_file(struct stored_buffer *buffer)
{
    struct file_head *head = buffer->open.head;
    head->header.length = buffer->length;
    head->header.memory_bytes = stored_memory_bytes(buffer);
    store_header_seal(&head->header, head->index);

    int error = write_head(buffer, STORE_INDEX_OFFSET, buffer->layout.index_size);
    if (!error)
        error = write_head(buffer, 0, STORE_INDEX_OFFSET);
    return error ? error : store_file_publish(&buffer->file);
}

static void write_receipt(struct stored_buffer *buffer)
{
    *buffer->receipt = (struct store_receipt){STORE_RECEIPT_MAGIC, buffer->open.head->header,
                                              .awaits_arrival = true};
    memcpy(buffer->receipt->path, buffer->file.path, sizeof buffer->receipt->path);
    mprotect(buffer->receipt, sizeof *buffer->receipt, PROT_READ);
    buffer->has_file = true;
}

void stored_commit(struct stored_buffer *buffer)
{
    stored_stop_writing(buffer);
    buffer->open.facts.zero_bytes = stored_zero_bytes(buffer);
    int error = punch_what_is_not_in_file(buffer);
    if (is_worth_keeping(buffer)) {
        if (!error)
            error = complete_file(buffer);
        if (!error) {
            write_receipt(buffer);
            return;
        }
        stored_note_failed_write(buffer, error);
    }
    if (buffer->problem != STORE_LOST)
        stored_move_all_to_memory(buffer);
    store_file_remove(&buffer->file);
}
