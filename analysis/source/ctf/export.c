/* Writes a folder's events as one CTF trace with one stream, whose times must ascend. */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/source/ctf/export.h"
#include "analysis/source/ctf/layout.h"
#include "analysis/source/ctf/record_sort.h"
#include "analysis/source/ctf/tsdl.h"
#include "analysis/source/files.h"
#include "analysis/source/folder.h"
#include "common/units.h"
#include "tracepoints/spool_format.h"

#define STREAM_NAME "channel0_0"
#define SCRATCH_NAME ".unsorted"
#define PACKET_BYTES MIB

struct scratch {
    const struct ctf_export_options *options;
    struct record_sort *sort;
};

struct output_stream {
    FILE *file;
    struct ctf_packet_head head;
    GByteArray *events;
};

static void keep_event(void *context, const struct event *event, int64_t unix_ns)
{
    struct scratch *scratch = context;
    struct event edited = *event;
    if (scratch->options->edit)
        scratch->options->edit(scratch->options->context, &edited);
    union record_buffer buffer;
    spool_encode(&edited, unix_ns, buffer.bytes);
    record_sort_add(scratch->sort, &buffer.record);
}

static void write_packet(struct output_stream *stream)
{
    struct ctf_packet_head *head = &stream->head;
    head->content_bits = head->packet_bits = 8 * (sizeof *head + stream->events->len);
    fwrite(head, sizeof *head, 1, stream->file);
    if (stream->events->len)
        fwrite(stream->events->data, 1, stream->events->len, stream->file);

    g_byte_array_set_size(stream->events, 0);
    head->begin_ns = head->end_ns;
    head->sequence++;
}

static void add_record(void *context, const struct record *record)
{
    struct output_stream *stream = context;
    struct spool_record_head head = record->head;
    if (!stream->head.sequence && !stream->events->len)
        stream->head.begin_ns = head.time_ns;
    if (stream->events->len >= PACKET_BYTES)
        write_packet(stream);

    size_t skipped = offsetof(struct spool_record_head, id);
    g_byte_array_append(stream->events, (const uint8_t *)record + skipped, head.size - skipped);
    stream->head.end_ns = head.time_ns;
}

/* CTF tells of losses by the counters of the packet that follows them. */
static void write_losses(struct output_stream *stream, struct losses losses)
{
    if (!losses.events && !losses.gaps)
        return;
    stream->head.events_discarded = losses.events;
    stream->head.sequence += losses.gaps;
    write_packet(stream);
}

static void parse_uuid(const char *text, uint8_t uuid[CTF_UUID_BYTES])
{
    for (int i = 0; i < CTF_UUID_BYTES; i++, text += 2) {
        text += *text == '-';
        uuid[i] = g_ascii_xdigit_value(text[0]) << 4 | g_ascii_xdigit_value(text[1]);
    }
}

static bool write_stream(FILE *file, const char *uuid, struct record_sort *sort,
                         struct losses losses)
{
    g_autoptr(GByteArray) events = g_byte_array_new();
    struct output_stream stream = {.file = file, .events = events};
    stream.head.identity.magic = CTF_PACKET_MAGIC;
    parse_uuid(uuid, stream.head.identity.uuid);
    if (!record_sort_finish(sort, add_record, &stream))
        return false;
    write_packet(&stream);
    write_losses(&stream, losses);
    return true;
}

static bool fail_to_write(const char *destination, GError **error)
{
    return fail(error, "cannot write to %s: %s", destination, g_strerror(errno));
}

static FILE *create(const char *destination, const char *name)
{
    g_autofree char *path = g_build_filename(destination, name, NULL);
    return fopen(path, "w+xe");
}

static void discard(const char *destination, const char *name)
{
    g_autofree char *path = g_build_filename(destination, name, NULL);
    unlink(path);
}

static bool is_written(FILE *file)
{
    return fflush(file) == 0 && !ferror(file);
}

/* The metadata comes last: without it, a stream that was left half-written is no trace. */
static bool write_trace(const char *destination, const struct scratch *scratch,
                        struct losses losses, GError **error)
{
    g_autoptr(FILE) stream = create(destination, STREAM_NAME);
    if (!stream)
        return fail_to_write(destination, error);

    g_autofree char *uuid = g_uuid_string_random();
    bool is_whole = write_stream(stream, uuid, scratch->sort, losses) && is_written(stream);
    g_autoptr(FILE) metadata = is_whole ? create(destination, CTF_METADATA_NAME) : NULL;
    if (metadata) {
        ctf_write_metadata(metadata, uuid);
        if (is_written(metadata))
            return true;
    }

    fail_to_write(destination, error);
    discard(destination, STREAM_NAME);
    if (metadata)
        discard(destination, CTF_METADATA_NAME);
    return false;
}

static bool export_into(const char *folder, const char *destination,
                        const struct ctf_export_options *options, GError **error)
{
    g_autoptr(FILE) file = create(destination, SCRATCH_NAME);
    if (!file)
        return fail_to_write(destination, error);
    discard(destination, SCRATCH_NAME);

    struct scratch scratch = {options, record_sort_new(file)};
    struct reader reader = {
        .handle = keep_event, .context = &scratch, .warnings = options->warnings};
    bool done = read_folder(folder, &reader, error) &&
                write_trace(destination, &scratch, reader.losses, error);
    record_sort_free(scratch.sort);
    return done;
}

bool export_ctf(const char *folder, const char *destination,
                const struct ctf_export_options *options, GError **error)
{
    bool existed = g_file_test(destination, G_FILE_TEST_EXISTS);
    if (existed) {
        g_autoptr(GPtrArray) entries = list_folder(destination);
        if (!entries || entries->len)
            return fail(error, "%s already exists: name a new or empty folder", destination);
    } else if (g_mkdir_with_parents(destination, ACCESSPERMS) != 0) {
        return fail_to_write(destination, error);
    }

    bool done = export_into(folder, destination, options, error);
    if (!done && !existed)
        rmdir(destination);
    return done;
}
