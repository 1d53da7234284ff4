/* Reads the records of tracepoints/spool_format.h, trusting nothing in them. */
#pragma once

#include <stdio.h>
#include <string.h>

#include "tracepoints/schema.h"
#include "tracepoints/spool_format.h"

/* A later time (after the year 2116) is damage. This leaves room to add two without overflow. */
#define TIME_LIMIT_NS (INT64_C(1) << 62)

enum header_status {
    HEADER_READ,
    HEADER_NONE, /* the file is empty */
    HEADER_TORN,
    HEADER_FOREIGN,
    HEADER_NEWER,
};

/* Reads what comes before a file's records. */
enum header_status spool_header_read(FILE *file, struct spool_header *header);

struct record {
    struct spool_record_head head;
    char fields[];
} __attribute__((packed));

union record_buffer {
    struct record record;
    char bytes[SPOOL_RECORD_MAX];
};

enum record_status {
    RECORD_READ,
    RECORD_END, /* the file ends where a record would begin */
    RECORD_BROKEN,
};

enum record_status record_read(FILE *file, union record_buffer *buffer);

/* NULL unless the bytes begin with a whole record. */
const struct record *record_at(const char *bytes, size_t size);

/* False for an event of a later version. The event's texts point into the record. */
bool record_decode(const struct record *record, struct event *event);

/* Decodes a `process` event, which begins each side and has its clock. False for other events. */
bool record_decode_process(const struct record *record, struct event *event);

/*
 * Guesses whether bytes in mid-file are a `process` event. Records have no marker, and that event's
 * id is 0, which occurs everywhere, so the caller must confirm the guess. `record` may be NULL.
 */
bool record_seems_process(const struct record *record, struct event *event);

/* `offset_ns` is that of the last `process` event, or its own. False if the time cannot be true. */
bool record_unix_time(const struct record *record, int64_t offset_ns, int64_t *unix_ns);

/*
 * The frequent events have no text, and can be copied as they lie. Returns how many bytes of a
 * struct event such an event fills, or 0 for an event with text.
 */
size_t event_plain_size(enum event_id id);

const char *event_text(const struct event *event, const struct schema_field *field);
void event_set_text(struct event *event, const struct schema_field *field, const char *text);

/* Cuts the number to the field's width. It runs for each field of each event, hence inline. */
static inline void event_set_number(struct event *event, const struct schema_field *field,
                                    uint64_t number)
{
    char *place = (char *)event + field->offset;
    if (field->type == FIELD_U8)
        *place = (char)(field->is_flag ? number != 0 : number);
    else if (field->type == FIELD_I64 || field->type == FIELD_U64 || field->type == FIELD_HEX64)
        memcpy(place, &number, sizeof(uint64_t));
    else
        memcpy(place, &number, sizeof(uint32_t));
}
