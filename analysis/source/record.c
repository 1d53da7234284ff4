#include "analysis/source/record.h"

#include <glib.h>

enum header_status spool_header_read(FILE *file, struct spool_header *header)
{
    size_t got = fread(header, 1, sizeof *header, file);
    if (memcmp(header->magic, SPOOL_MAGIC, MIN(got, sizeof header->magic)) != 0)
        return HEADER_FOREIGN;
    if (got < sizeof *header)
        return got || ferror(file) ? HEADER_TORN : HEADER_NONE;
    return header->version > SPOOL_VERSION ? HEADER_NEWER : HEADER_READ;
}

static bool has_possible_size(const struct spool_record_head *head)
{
    return head->size >= sizeof *head && head->size <= SPOOL_RECORD_MAX;
}

const struct record *record_at(const char *bytes, size_t size)
{
    const struct record *record = (const void *)bytes;
    bool whole =
        size >= sizeof *record && has_possible_size(&record->head) && size >= record->head.size;
    return whole ? record : NULL;
}

enum record_status record_read(FILE *file, union record_buffer *buffer)
{
    struct spool_record_head *head = &buffer->record.head;
    size_t got = fread_unlocked(head, 1, sizeof *head, file);
    if (got == 0 && !ferror(file))
        return RECORD_END;
    if (got < sizeof *head || !has_possible_size(head))
        return RECORD_BROKEN;

    size_t size = head->size - sizeof *head;
    got = fread_unlocked(buffer->bytes + sizeof *head, 1, size, file);
    return got == size ? RECORD_READ : RECORD_BROKEN;
}

static size_t find_plain_size(enum event_id id)
{
    size_t size = 0;
    for (const struct schema_field *field = schema_event(id)->fields; field->name; field++) {
        if (field->type == FIELD_TEXT)
            return 0;
        size = field->offset + schema_field_size(field->type);
    }
    return size;
}

size_t event_plain_size(enum event_id id)
{
    static bool known[EVENT_COUNT];
    static size_t sizes[EVENT_COUNT];
    if (!known[id]) {
        sizes[id] = find_plain_size(id);
        known[id] = true;
    }
    return sizes[id];
}

void event_set_text(struct event *event, const struct schema_field *field, const char *text)
{
    memcpy((char *)event + field->offset, &text, sizeof text);
}

const char *event_text(const struct event *event, const struct schema_field *field)
{
    const char *text;
    memcpy(&text, (const char *)event + field->offset, sizeof text);
    return text;
}

/* Returns where the next field begins. A field that is not all there is zero, or empty. */
static const char *decode_field(const char *at, const char *end, const struct schema_field *field,
                                struct event *event)
{
    if (field->type == FIELD_TEXT) {
        const char *zero = memchr(at, '\0', end - at);
        event_set_text(event, field, zero ? at : "");
        return zero ? zero + 1 : end;
    }

    size_t size = schema_field_size(field->type);
    if ((size_t)(end - at) < size)
        return end;
    uint64_t number = 0;
    memcpy(&number, at, size);
    event_set_number(event, field, number);
    return at + size;
}

bool record_decode(const struct record *record, struct event *event)
{
    const struct schema_event *schema = schema_event(record->head.id);
    if (!schema)
        return false;

    memset(event, 0, sizeof *event);
    event->id = record->head.id;
    const char *at = record->fields;
    const char *end = (const char *)record + record->head.size;
    for (const struct schema_field *field = schema->fields; field->name; field++)
        at = decode_field(at, end, field, event);
    return true;
}

bool record_decode_process(const struct record *record, struct event *event)
{
    return record->head.id == EVENT_PROCESS && record_decode(record, event);
}

bool record_seems_process(const struct record *record, struct event *event)
{
    return record && record_decode_process(record, event) && event->origin.pid > 0 &&
           event->origin.tid > 0 && event->origin.depth == DEPTH_INSTANT &&
           event->process.format >= 1 && event->process.format <= TRACE_FORMAT_VERSION &&
           g_ascii_isdigit(*event->process.tracer);
}

bool record_unix_time(const struct record *record, int64_t offset_ns, int64_t *unix_ns)
{
    if (offset_ns <= -TIME_LIMIT_NS || offset_ns >= TIME_LIMIT_NS ||
        record->head.time_ns >= TIME_LIMIT_NS)
        return false;
    *unix_ns = (int64_t)record->head.time_ns + offset_ns;
    return *unix_ns >= 0 && *unix_ns < TIME_LIMIT_NS;
}
