#include "analysis/source/ctf/chunk.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/source/files.h"

struct stream_file {
    char *path;
    uint64_t size;
    struct stream_extent extent;
    bool cut;
};

static bool is_plausible(const struct ctf_packet_head *head)
{
    return head->identity.magic == CTF_PACKET_MAGIC && head->content_bits >= 8 * sizeof *head &&
           head->content_bits <= head->packet_bits && head->packet_bits % 8 == 0 &&
           head->begin_ns < TIME_LIMIT_NS && head->end_ns < TIME_LIMIT_NS;
}

struct stream_extent ctf_stream_measure(FILE *file, uint64_t size)
{
    struct stream_extent extent = {0};
    struct ctf_packet_head head;
    while (size - extent.whole_bytes >= sizeof head &&
           fseeko(file, extent.whole_bytes, SEEK_SET) == 0 &&
           fread(&head, sizeof head, 1, file) == 1 && is_plausible(&head)) {
        if (extent.packets == 0)
            extent.identity = head.identity;
        else if (memcmp(&head.identity, &extent.identity, sizeof head.identity) != 0)
            break;

        if (head.packet_bits / 8 > size - extent.whole_bytes) {
            extent.usable_bytes = size;
            break;
        }
        extent.packets++;
        extent.whole_bytes += head.packet_bits / 8;
        extent.usable_bytes = extent.whole_bytes;
    }
    return extent;
}

/* Only the index shows that a stream was cut between two packets. */
static uint64_t indexed_packets(const char *folder, const char *name)
{
    g_autofree char *path = g_strdup_printf("%s/index/%s.idx", folder, name);
    g_autoptr(FILE) file = fopen_regular(path, NULL);
    struct ctf_index_head head;
    if (!file || fread(&head, sizeof head, 1, file) != 1 || head.entry_bytes == 0 ||
        fseeko(file, 0, SEEK_END) != 0)
        return 0;
    return (ftello(file) - sizeof head) / GUINT32_FROM_BE(head.entry_bytes);
}

/* LTTng names a stream CHANNEL_CPU. Other files are someone's notes, or the XML analysis. */
static bool is_named_like_a_stream(const char *name)
{
    return g_regex_match_simple("_[0-9]+$", name, G_REGEX_RAW, 0);
}

static bool scan_file(struct ctf_chunk *chunk, const char *path, GError **error)
{
    g_autofree char *name = g_path_get_basename(path);
    struct stat status;
    if (name[0] == '.' || g_str_equal(name, CTF_METADATA_NAME) || stat(path, &status) != 0 ||
        !S_ISREG(status.st_mode))
        return true;

    g_autoptr(FILE) file = fopen_regular(path, error);
    if (!file)
        return false;
    struct stream_file stream = {.size = status.st_size};
    stream.extent = ctf_stream_measure(file, stream.size);
    if (stream.extent.usable_bytes) {
        memcpy(chunk->uuid, stream.extent.identity.uuid, sizeof chunk->uuid);
    } else if (!is_named_like_a_stream(name)) {
        chunk->has_stray_files = true;
        return true;
    }

    stream.path = g_strdup(path);
    stream.cut = stream.extent.whole_bytes < stream.size ||
                 stream.extent.packets < indexed_packets(chunk->folder, name);
    chunk->bytes += stream.extent.usable_bytes;
    g_ptr_array_add(chunk->streams, g_memdup2(&stream, sizeof stream));
    return true;
}

static void stream_free(void *item)
{
    struct stream_file *stream = item;
    g_free(stream->path);
    g_free(stream);
}

struct ctf_chunk *ctf_chunk_scan(const char *folder, GError **error)
{
    g_autoptr(GPtrArray) paths = list_folder(folder);
    if (!paths) {
        (void)fail(error, "cannot read %s: %s", folder, g_strerror(errno));
        return NULL;
    }

    struct ctf_chunk *chunk = g_new0(struct ctf_chunk, 1);
    chunk->folder = g_strdup(folder);
    chunk->streams = g_ptr_array_new_with_free_func(stream_free);
    for (unsigned i = 0; i < paths->len; i++) {
        if (!scan_file(chunk, paths->pdata[i], error)) {
            ctf_chunk_free(chunk);
            return NULL;
        }
    }
    return chunk;
}

static void remove_mended_folder(struct ctf_chunk *chunk)
{
    if (chunk->mended_folder)
        remove_flat_folder(chunk->mended_folder);
    g_clear_pointer(&chunk->mended_folder, g_free);
}

void ctf_chunk_free(struct ctf_chunk *chunk)
{
    remove_mended_folder(chunk);
    g_ptr_array_unref(chunk->streams);
    g_free(chunk->folder);
    g_free(chunk);
}

uint64_t ctf_chunks_bytes(const GPtrArray *chunks)
{
    uint64_t bytes = 0;
    for (unsigned i = 0; i < chunks->len; i++)
        bytes += ((const struct ctf_chunk *)chunks->pdata[i])->bytes;
    return bytes;
}

unsigned ctf_chunk_report_cuts(const struct ctf_chunk *chunk, GPtrArray *warnings)
{
    unsigned cuts = 0;
    for (unsigned i = 0; i < chunk->streams->len; i++) {
        const struct stream_file *stream = chunk->streams->pdata[i];
        if (stream->cut && warnings)
            add_warning(warnings, WARNING_CUT_SHORT, stream->path);
        cuts += stream->cut;
    }
    return cuts;
}

static char *path_in(const char *folder, const char *original)
{
    g_autofree char *name = g_path_get_basename(original);
    return g_build_filename(folder, name, NULL);
}

static bool link_into(const char *folder, const char *original)
{
    g_autofree char *absolute = realpath(original, NULL);
    g_autofree char *path = path_in(folder, original);
    return absolute && symlink(absolute, path) == 0;
}

static bool copy_bytes(FILE *from, FILE *to, uint64_t count)
{
    for (off_t offset = 0; (uint64_t)offset < count;)
        if (sendfile(fileno(to), fileno(from), &offset, count - offset) <= 0)
            return false;
    return true;
}

/* Makes the packet that was cut claim to end with the file, so that its events are read too. */
static bool shorten_last_packet(int fd, const struct stream_extent *extent)
{
    uint64_t bits = 8 * (extent->usable_bytes - extent->whole_bytes);
    if (bits == 0)
        return true;

    struct ctf_packet_head head;
    if (pread(fd, &head, sizeof head, extent->whole_bytes) != sizeof head)
        return false;
    head.content_bits = MIN(head.content_bits, bits);
    head.packet_bits = bits;
    return pwrite(fd, &head, sizeof head, extent->whole_bytes) == sizeof head;
}

static bool mend_into(const char *folder, const struct stream_file *stream)
{
    g_autofree char *path = path_in(folder, stream->path);
    g_autoptr(FILE) from = fopen_regular(stream->path, NULL);
    g_autoptr(FILE) to = fopen(path, "w+xe");
    return from && to && copy_bytes(from, to, stream->extent.usable_bytes) &&
           shorten_last_packet(fileno(to), &stream->extent);
}

static bool fill_mended_folder(const struct ctf_chunk *chunk)
{
    for (unsigned i = 0; i < chunk->streams->len; i++) {
        const struct stream_file *stream = chunk->streams->pdata[i];
        if (!(stream->cut ? mend_into(chunk->mended_folder, stream)
                          : link_into(chunk->mended_folder, stream->path)))
            return false;
    }
    g_autofree char *metadata = g_build_filename(chunk->folder, CTF_METADATA_NAME, NULL);
    return link_into(chunk->mended_folder, metadata);
}

const char *ctf_chunk_readable_folder(struct ctf_chunk *chunk, GError **error)
{
    remove_mended_folder(chunk); /* of an earlier reading */
    chunk->mended_folder = g_dir_make_tmp("ckscope-mended-XXXXXX", NULL);
    if (chunk->mended_folder && fill_mended_folder(chunk))
        return chunk->mended_folder;
    if (!chunk->has_stray_files && ctf_chunk_report_cuts(chunk, NULL) == 0)
        return chunk->folder;
    (void)fail(error, "cannot make a mended copy of %s in %s: %s; set TMPDIR to another folder",
               chunk->folder, g_get_tmp_dir(), g_strerror(errno));
    return NULL;
}
