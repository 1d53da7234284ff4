#include "tracepoints/spool_format.h"

#include <string.h>
#include <sys/param.h>

#include "tracepoints/schema.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "fields are copied as they lie");

/* No text goes past this offset, which leaves room for whatever fields follow it. */
#define TEXTS_END (SPOOL_RECORD_MAX - sizeof(struct event))

static char *put_text(char *out, size_t offset, const char *text)
{
    size_t room = offset < TEXTS_END ? MIN(TEXTS_END - offset, SPOOL_TEXT_MAX) : 0;
    size_t length = text ? strnlen(text, room) : 0;
    if (length)
        memcpy(out, text, length);
    out[length] = '\0';
    return out + length + 1;
}

size_t spool_encode(const struct event *event, uint64_t time_ns, char record[SPOOL_RECORD_MAX])
{
    char *out = record + sizeof(struct spool_record_head);
    for (const struct schema_field *field = schema_event(event->id)->fields; field->name; field++) {
        const void *value = (const char *)event + field->offset;
        if (field->type == FIELD_TEXT)
            out = put_text(out, out - record, *(const char *const *)value);
        else
            out = mempcpy(out, value, schema_field_size(field->type));
    }

    struct spool_record_head head = {.size = out - record, .id = event->id, .time_ns = time_ns};
    memcpy(record, &head, sizeof head);
    return head.size;
}
