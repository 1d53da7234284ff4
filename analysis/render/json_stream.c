#include "analysis/render/json_stream.h"

#define INDENT 2
#define FLAGS (JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_INDENT(INDENT) | JSON_REAL_PRECISION(6))

static void new_line(const struct json_stream *stream)
{
    putc_unlocked('\n', stream->file);
    for (int i = 0; i < INDENT * stream->depth; i++)
        putc_unlocked(' ', stream->file);
}

static void begin_item(struct json_stream *stream, const char *key)
{
    if (stream->has_items)
        putc_unlocked(',', stream->file);
    if (stream->depth)
        new_line(stream);
    if (key)
        fprintf(stream->file, "\"%s\": ", key);
    stream->has_items = true;
}

void json_open(struct json_stream *stream, const char *key, char bracket)
{
    begin_item(stream, key);
    putc_unlocked(bracket, stream->file);
    stream->depth++;
    stream->has_items = false;
}

void json_close(struct json_stream *stream, char bracket)
{
    stream->depth--;
    if (stream->has_items)
        new_line(stream);
    putc_unlocked(bracket, stream->file);
    stream->has_items = true;
}

/* Jansson escapes the line ends within texts, so any that is left begins an indented line. */
static int write_bytes(const char *bytes, size_t size, void *context)
{
    const struct json_stream *stream = context;
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == '\n')
            new_line(stream);
        else
            putc_unlocked(bytes[i], stream->file);
    }
    return 0;
}

void json_write(struct json_stream *stream, const char *key, json_t *value)
{
    begin_item(stream, key);
    json_dump_callback(value ? value : json_null(), write_bytes, stream, FLAGS);
    json_decref(value);
}

void json_write_members(struct json_stream *stream, json_t *object)
{
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) json_write(stream, key, json_incref(value));
    json_decref(object);
}
