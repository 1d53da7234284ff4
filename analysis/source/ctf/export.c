/*
 * Writes a folder's events as one CTF trace with one stream. A stream's times must ascend, so the
 * records first go to a scratch file, and only their times and places are sorted in memory.
 */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/load.h"
#include "analysis/source/ctf/layout.h"
#include "analysis/source/ctf/tsdl.h"
#include "analysis/source/files.h"
#include "analysis/source/folder.h"
#include "common/units.h"
#include "tracepoints/spool_format.h"

#define STREAM_NAME "channel0_0"
#define SCRATCH_NAME ".unsorted"
#define PACKET_BYTES MIB

struct place {
    int64_t unix_ns;
    uint64_t offset;
};

struct scratch {
    FILE *file;
    uint64_t size;
    GArray *places;
};

struct stream {
    FILE *file;
    struct ctf_packet_head head;
    GByteArray *events;
};

static void keep_event(void *context, const struct event *event, int64_t unix_ns)
{
    struct scratch *scratch = context;
    struct place place = {unix_ns, scratch->size};
    g_array_append_val(scratch->places, place);

    char record[SPOOL_RECORD_MAX];
    scratch->size += fwrite(record, 1, spool_encode(event, unix_ns, record), scratch->file);
}

static int compare_places(const void *a, const void *b)
{
    const struct place *left = a, *right = b;
    return (left->unix_ns > right->unix_ns) - (left->unix_ns < right->unix_ns);
}

static void write_packet(struct stream *stream)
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

static void add_record(struct stream *stream, const char *record)
{
    if (stream->events->len >= PACKET_BYTES)
        write_packet(stream);

    struct spool_record_head head;
    memcpy(&head, record, sizeof head);
    size_t skipped = offsetof(struct spool_record_head, id);
    g_byte_array_append(stream->events, (const uint8_t *)record + skipped, head.size - skipped);
    stream->head.end_ns = head.time_ns;
}

/* CTF tells of losses by the counters of the packet that follows them. */
static void write_losses(struct stream *stream, struct losses losses)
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

static void write_stream(FILE *file, const char *uuid, const char *records, GArray *places,
                         struct losses losses)
{
    g_array_sort(places, compare_places); /* stable, so equal times keep their order */

    g_autoptr(GByteArray) events = g_byte_array_new();
    struct stream stream = {.file = file, .events = events};
    stream.head.identity.magic = CTF_PACKET_MAGIC;
    parse_uuid(uuid, stream.head.identity.uuid);
    stream.head.begin_ns = g_array_index(places, struct place, 0).unix_ns;

    for (unsigned i = 0; i < places->len; i++)
        add_record(&stream, records + g_array_index(places, struct place, i).offset);
    write_packet(&stream);
    write_losses(&stream, losses);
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
    g_autoptr(GMappedFile) records =
        is_written(scratch->file) ? g_mapped_file_new_from_fd(fileno(scratch->file), FALSE, NULL)
                                  : NULL;
    g_autoptr(FILE) stream = records ? create(destination, STREAM_NAME) : NULL;
    if (!stream)
        return fail_to_write(destination, error);

    g_autofree char *uuid = g_uuid_string_random();
    write_stream(stream, uuid, g_mapped_file_get_contents(records), scratch->places, losses);
    g_autoptr(FILE) metadata = is_written(stream) ? create(destination, CTF_METADATA_NAME) : NULL;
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

static bool export_into(const char *folder, const char *destination, GPtrArray *warnings,
                        GError **error)
{
    g_autoptr(FILE) file = create(destination, SCRATCH_NAME);
    if (!file)
        return fail_to_write(destination, error);
    discard(destination, SCRATCH_NAME);

    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(struct place));
    struct scratch scratch = {.file = file, .places = places};
    struct reading reading = {.handle = keep_event, .context = &scratch, .warnings = warnings};
    return read_folder(folder, &reading, error) &&
           write_trace(destination, &scratch, reading.losses, error);
}

bool export_ctf_with_warnings(const char *folder, const char *destination, GPtrArray *warnings,
                              GError **error)
{
    bool existed = g_file_test(destination, G_FILE_TEST_EXISTS);
    if (existed) {
        g_autoptr(GPtrArray) entries = list_folder(destination, NULL);
        if (!entries || entries->len)
            return fail(error, "%s already exists: name a new or empty folder", destination);
    } else if (g_mkdir_with_parents(destination, ACCESSPERMS) != 0) {
        return fail_to_write(destination, error);
    }

    bool done = export_into(folder, destination, warnings, error);
    if (!done && !existed)
        rmdir(destination);
    return done;
}

bool export_ctf(const char *folder, const char *destination, GError **error)
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    return export_ctf_with_warnings(folder, destination, warnings, error);
}
