/*
 * How far one writer's records have been read. A cursor belongs to the records and not to a file,
 * so it serves every copy of that file, under any name, and notices a file that was cut under it.
 */
#pragma once

#include "analysis/source/record.h"
#include "common/error.h"

struct cursor {
    off_t offset;                  /* of the next record */
    struct spool_record_head last; /* of the record that ends there, as the file has it */
    int64_t clock_offset_ns;
    off_t process_offset; /* of the latest `process` event */
    int64_t process_ns;   /* its Unix time */
    int64_t last_ns;      /* of the latest record */
};

enum cursor_status {
    CURSOR_READ,
    CURSOR_END,
    CURSOR_TORN, /* the file ends within a record, perhaps only for now */
    CURSOR_DAMAGED,
};

/*
 * Reads a file's first record, and sets a cursor before it. False if there is no record yet. It
 * also sets an error if this is no spool file that we can read.
 */
bool cursor_start(struct cursor *cursor, FILE *file, union record_buffer *first, GError **error);

/* Seeks to the cursor. False if the record before it is no longer the one that was read last. */
bool cursor_resume(const struct cursor *cursor, FILE *file);

/* Reads the next record and its Unix time. The cursor moves only with cursor_pass(). */
enum cursor_status cursor_peek(const struct cursor *cursor, FILE *file, union record_buffer *buffer,
                               int64_t *unix_ns);
void cursor_pass(struct cursor *cursor, const struct record *record, int64_t unix_ns);

/*
 * After a cut or damage: searches on from `from` for a `process` event that is later than all those
 * read, and seeks to it. False, with the cursor unchanged, if there is none.
 */
bool cursor_recover(struct cursor *cursor, FILE *file, off_t from);
