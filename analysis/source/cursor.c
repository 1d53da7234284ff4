#include "analysis/source/cursor.h"

#include <unistd.h>

#include "common/units.h"

#define SEARCH_BYTES (64 * KIB)

bool cursor_start(struct cursor *cursor, FILE *file, union record_buffer *first, GError **error)
{
    struct spool_header header;
    enum header_status found = spool_header_read(file, &header);
    if (found == HEADER_FOREIGN)
        return fail(error, "it is not a ckscope spool file");
    if (found == HEADER_NEWER)
        return fail(error, "it has spool format %u: use a newer ckscope", header.version);
    if (found != HEADER_READ)
        return false;

    *cursor = (struct cursor){.offset = sizeof header};
    enum cursor_status status = cursor_peek(cursor, file, first, &cursor->last_ns);
    if (status == CURSOR_DAMAGED)
        return fail(error, "its first record is damaged");
    struct event event;
    if (status == CURSOR_READ && record_decode_process(&first->record, &event) &&
        event.process.format > TRACE_FORMAT_VERSION)
        return fail(error, "it has trace format %u: use a newer ckscope", event.process.format);
    return status == CURSOR_READ;
}

bool cursor_resume(const struct cursor *cursor, FILE *file)
{
    union record_buffer buffer;
    if (fseeko(file, cursor->offset - cursor->last.size, SEEK_SET) != 0)
        return false;
    return !cursor->last.size || (record_read(file, &buffer) == RECORD_READ &&
                                  !memcmp(&buffer.record.head, &cursor->last, sizeof cursor->last));
}

enum cursor_status cursor_peek(const struct cursor *cursor, FILE *file, union record_buffer *buffer,
                               int64_t *unix_ns)
{
    enum record_status status = record_read(file, buffer);
    if (status == RECORD_END)
        return CURSOR_END;
    if (status == RECORD_BROKEN)
        return feof(file) || ferror(file) ? CURSOR_TORN : CURSOR_DAMAGED;

    struct event event;
    int64_t offset_ns = record_decode_process(&buffer->record, &event)
                            ? event.process.clock_offset_ns
                            : cursor->clock_offset_ns;
    return record_unix_time(&buffer->record, offset_ns, unix_ns) ? CURSOR_READ : CURSOR_DAMAGED;
}

void cursor_pass(struct cursor *cursor, const struct record *record, int64_t unix_ns)
{
    if (record->head.id == EVENT_PROCESS) {
        cursor->clock_offset_ns = unix_ns - (int64_t)record->head.time_ns;
        cursor->process_offset = cursor->offset;
        cursor->process_ns = unix_ns;
    }
    cursor->offset += record->head.size;
    cursor->last = record->head;
    cursor->last_ns = unix_ns;
}

static bool begins_later_side(const struct cursor *cursor, const struct record *record)
{
    struct event event;
    int64_t unix_ns;
    return record_seems_process(record, &event) &&
           record_unix_time(record, event.process.clock_offset_ns, &unix_ns) &&
           unix_ns > cursor->process_ns;
}

bool cursor_recover(struct cursor *cursor, FILE *file, off_t from)
{
    g_autofree char *bytes = g_malloc(SEARCH_BYTES + SPOOL_RECORD_MAX);
    for (ssize_t got; (got = pread(fileno(file), bytes, SEARCH_BYTES + SPOOL_RECORD_MAX, from)) > 0;
         from += SEARCH_BYTES) {
        for (size_t at = 0; at < at_most(got, SEARCH_BYTES); at++) {
            if (!begins_later_side(cursor, record_at(bytes + at, got - at)))
                continue;
            cursor->offset = from + (off_t)at;
            cursor->last = (struct spool_record_head){0};
            return cursor_resume(cursor, file);
        }
    }
    return false;
}
