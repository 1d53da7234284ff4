/*
 * Writes a document piece by piece. As one tree of Jansson's, a report would take some 20 kB for
 * each operation. It is indented and in ASCII, so that no text from a trace can steer a terminal.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/* All but `file` starts as zero. */
struct json_stream {
    FILE *file;
    int depth;
    bool has_items; /* whether the innermost open object or array has any */
};

/* `key` is NULL outside an object. It is not escaped, so it must not come from a trace. */
void json_open(struct json_stream *stream, const char *key, char bracket);
void json_close(struct json_stream *stream, char bracket);

/* Both take the reference. json_write_members() adds an object's members to the open object. */
void json_write(struct json_stream *stream, const char *key, json_t *value);
void json_write_members(struct json_stream *stream, json_t *object);
