#include "control/registry/catalog.h"

#include <string.h>
#include <sys/stat.h>

#include "control/registry/transfer.h"
#include "control/snapshot/manifest.h"

#define MAGIC "CKSCATALOG"
#define ARRAYS 5

struct catalog *catalog_new(void)
{
    struct catalog *catalog = g_new(struct catalog, 1);
    catalog->blobs = g_array_new(FALSE, TRUE, sizeof(struct catalog_blob));
    catalog->frames = g_array_new(FALSE, TRUE, sizeof(struct catalog_frame));
    catalog->blocks = g_array_new(FALSE, TRUE, sizeof(struct catalog_block));
    catalog->files = g_array_new(FALSE, TRUE, sizeof(struct catalog_file));
    catalog->places = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    return catalog;
}

#define ARRAYS_OF(catalog)                                                                         \
    {                                                                                              \
        (catalog)->blobs, (catalog)->frames, (catalog)->blocks, (catalog)->files,                  \
            (catalog)->places                                                                      \
    }

void catalog_free(struct catalog *catalog)
{
    GArray *arrays[ARRAYS] = ARRAYS_OF(catalog);
    for (size_t i = 0; i < ARRAYS; i++)
        g_array_unref(arrays[i]);
    g_free(catalog);
}

uint64_t catalog_size(const struct catalog *catalog)
{
    GArray *arrays[ARRAYS] = ARRAYS_OF(catalog);
    uint64_t size = sizeof(struct catalog_header);
    for (size_t i = 0; i < ARRAYS; i++)
        size += (uint64_t)arrays[i]->len * g_array_get_element_size(arrays[i]);
    return size;
}

GBytes *catalog_encode(const struct catalog *catalog)
{
    GArray *arrays[ARRAYS] = ARRAYS_OF(catalog);
    struct catalog_header header = {MAGIC,          arrays[0]->len, arrays[1]->len,
                                    arrays[2]->len, arrays[3]->len, arrays[4]->len};
    GString *bytes = g_string_new_len((char *)&header, sizeof header);
    for (size_t i = 0; i < ARRAYS; i++)
        g_string_append_len(bytes, arrays[i]->data,
                            (gssize)arrays[i]->len * g_array_get_element_size(arrays[i]));
    return g_string_free_to_bytes(bytes);
}

struct file_data catalog_file_data(const struct catalog_file *file)
{
    bool is_store = file->kind == FILE_STORE;
    uint64_t length = is_store ? file->header.length : file->size;
    return (struct file_data){is_store ? store_layout_of(length).data_offset : 0, length,
                              round_up(length, STORE_BLOCK) / STORE_BLOCK};
}

GArray *catalog_spans(const struct catalog *catalog)
{
    GArray *spans = g_array_sized_new(FALSE, FALSE, sizeof(struct blob_span), catalog->blobs->len);
    uint32_t frame = 0, block = 0;
    for (guint i = 0; i < catalog->blobs->len; i++) {
        struct blob_span span = {BLOB_AT(catalog, i), .first_frame = frame, .first_block = block};
        for (; frame < span.first_frame + span.blob->frames; frame++) {
            span.blocks += FRAME_AT(catalog, frame)->blocks;
            span.size += FRAME_AT(catalog, frame)->size;
        }
        block += span.blocks;
        g_array_append_val(spans, span);
    }
    return spans;
}

static bool read_arrays(struct catalog *catalog, GBytes *bytes)
{
    gsize left;
    const char *next = g_bytes_get_data(bytes, &left);
    struct catalog_header header;
    if (left < sizeof header)
        return false;
    memcpy(&header, next, sizeof header);
    next += sizeof header;
    left -= sizeof header;

    GArray *arrays[ARRAYS] = ARRAYS_OF(catalog);
    uint32_t counts[] = {header.blobs, header.frames, header.blocks, header.files, header.places};
    for (size_t i = 0; i < ARRAYS; i++) {
        uint64_t size = (uint64_t)counts[i] * g_array_get_element_size(arrays[i]);
        if (size > left)
            return false;
        g_array_append_vals(arrays[i], next, counts[i]);
        next += size;
        left -= size;
    }
    return !left && memcmp(header.magic, MAGIC, sizeof MAGIC) == 0;
}

static bool numbers_agree(const struct catalog *catalog)
{
    uint64_t frames = 0, blocks = 0;
    for (guint i = 0; i < catalog->blobs->len; i++) {
        uint32_t count = BLOB_AT(catalog, i)->frames;
        if (count < 1 || count > BLOB_FRAMES)
            return false;
        frames += count;
    }
    for (guint i = 0; i < catalog->frames->len; i++) {
        const struct catalog_frame *frame = FRAME_AT(catalog, i);
        if (frame->blocks < 1 || frame->blocks > FRAME_BLOCKS || frame->size < 1 ||
            frame->size > LARGEST_FRAME)
            return false;
        blocks += frame->blocks;
    }
    for (guint i = 0; i < catalog->places->len; i++)
        if (PLACE_AT(catalog, i) > catalog->blocks->len)
            return false;
    return frames == catalog->frames->len && blocks == catalog->blocks->len;
}

/* A path is a new name in a folder that came before it. `seen` maps paths to their files. */
static bool is_inside(const struct catalog_file *file, GHashTable *seen)
{
    if (!g_hash_table_size(seen))
        return g_str_equal(file->path, ".") && file->kind == FILE_FOLDER;
    const char *slash = strrchr(file->path, '/'), *name = slash ? slash + 1 : file->path;
    g_autofree char *parent = slash ? g_strndup(file->path, slash - file->path) : g_strdup(".");
    const struct catalog_file *folder = g_hash_table_lookup(seen, parent);
    return folder && folder->kind == FILE_FOLDER && !g_str_has_prefix(file->path, "./") &&
           !g_strv_contains((const char *[]){"", ".", "..", NULL}, name) &&
           !g_str_equal(file->path, SNAPSHOT_UNFINISHED) &&
           !g_hash_table_contains(seen, file->path);
}

static bool is_of_its_kind(const struct catalog_file *file)
{
    if (file->kind == FILE_STORE)
        return store_header_check(&file->header, file->size) == STORE_IS_WHOLE;
    return file->kind == FILE_PLAIN || (file->kind == FILE_FOLDER && !file->size);
}

static bool check_files(const struct catalog *catalog, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    uint64_t bytes = 0, places = 0;
    if (catalog->files->len > MOST_FILES)
        return distrust(error, "has more than the limit of %d files", MOST_FILES);
    for (guint i = 0; i < catalog->files->len; i++) {
        struct catalog_file *file = FILE_AT(catalog, i);
        if (!memchr(file->path, '\0', sizeof file->path) || !is_inside(file, seen))
            return distrust(error, "has the path '%.*s', which is no new name inside its folder",
                            (int)sizeof file->path, file->path);
        if (file->size > LARGEST_SNAPSHOT - bytes)
            return distrust(error, "is larger than the limit of %s",
                            format_size(LARGEST_SNAPSHOT).text);
        if (!is_of_its_kind(file))
            return distrust(error, "has a damaged record of %s", file->path);
        g_hash_table_insert(seen, file->path, file);
        bytes += file->size;
        places += catalog_file_data(file).places;
    }
    if (places != catalog->places->len)
        return distrust(error, "has a damaged catalog");
    return g_hash_table_contains(seen, MANIFEST_NAME) || distrust(error, "has no " MANIFEST_NAME);
}

struct catalog *catalog_decode(GBytes *bytes, GError **error)
{
    struct catalog *catalog = catalog_new();
    bool is_read = (read_arrays(catalog, bytes) && numbers_agree(catalog)) ||
                   distrust(error, "has a damaged catalog");
    if (!is_read || !check_files(catalog, error))
        g_clear_pointer(&catalog, catalog_free);
    return catalog;
}
