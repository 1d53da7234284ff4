/* Opening the file that a receipt names, and all that can be checked before its data is read. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "common/host.h"
#include "preload/store/buffer.h"
#include "preload/store/io.h"

/* The index has 0.5 MB for each GB, zeros included, so the workers share the reading. */
struct index_reading {
    struct store_file *file;
    struct file_head *head;
    size_t end;
    atomic_int error;
};

/* Each slice is one huge page of the head, so that no two threads fault in the same. */
static void read_index_slice(void *context, size_t slice)
{
    struct index_reading *reading = context;
    size_t start = slice ? slice * HUGE_PAGE : STORE_INDEX_OFFSET;
    size_t size = at_most((slice + 1) * HUGE_PAGE, reading->end) - start;
    if (reading->error)
        return;
    int error = store_read(reading->file, (char *)reading->head + start, start, size);
    if (error)
        reading->error = error;
}

static int read_index(struct store_file *file, struct file_head *head, size_t size)
{
    struct index_reading reading = {.file = file, .head = head, .end = STORE_INDEX_OFFSET + size};
    pool_run(read_index_slice, &reading, round_up(reading.end, HUGE_PAGE) / HUGE_PAGE);
    return reading.error;
}

static enum store_problem judge_header(const struct store_header *found,
                                       const struct store_header *expected, uint64_t file_size)
{
    enum store_verdict verdict = store_header_check(found, file_size);
    if (verdict == STORE_IS_DAMAGED)
        return STORE_DAMAGED_INDEX;
    if (memcmp(found, expected, sizeof *found) != 0)
        return STORE_OTHER_CHECKPOINT;
    return verdict == STORE_IS_SHORT ? STORE_SHORT : STORE_FINE;
}

enum store_problem store_read_head(struct store_file *file, const struct store_header *expected,
                                   struct file_head *head, int *error)
{
    struct stat status;
    *error = fstat(file->fd, &status) != 0 ? errno
             : S_ISREG(status.st_mode)     ? 0
             : S_ISDIR(status.st_mode)     ? EISDIR
                                           : ESPIPE;
    if (*error)
        return STORE_UNREADABLE;
    if (status.st_size < (off_t)STORE_INDEX_OFFSET)
        return STORE_SHORT;
    if ((*error = store_read(file, head, 0, STORE_INDEX_OFFSET)))
        return STORE_UNREADABLE;
    enum store_problem problem = judge_header(&head->header, expected, status.st_size);
    if (problem)
        return problem;

    if ((*error = read_index(file, head, store_layout_of(expected->length).index_size)))
        return STORE_UNREADABLE;
    return store_index_check(expected, head->index) == STORE_IS_WHOLE ? STORE_FINE
                                                                      : STORE_DAMAGED_INDEX;
}

static enum store_problem open_and_check(struct stored_buffer *buffer, int *error)
{
    if ((*error = store_file_open(&buffer->file, buffer->receipt->path)))
        return *error == ENOENT || *error == ENOTDIR ? STORE_MISSING : STORE_UNREADABLE;
    if ((*error = stored_begin_opening(buffer, false)))
        return STORE_NO_MEMORY;
    enum store_problem problem =
        store_read_head(&buffer->file, &buffer->receipt->header, buffer->open.head, error);
    if (problem)
        return problem;
    stored_count_data(buffer);
    buffer->open.facts.zero_bytes = stored_zero_bytes(buffer);
    return (*error = stored_start_access(buffer)) ? STORE_NO_MEMORY : STORE_FINE;
}

enum store_problem stored_open(struct stored_buffer *buffer)
{
    int64_t start_ns = monotonic_ns();
    enum store_problem problem = open_and_check(buffer, &buffer->open.facts.error);
    buffer->open.facts.open_ns = monotonic_ns() - start_ns;
    if (problem)
        stored_close(buffer);
    return problem;
}
