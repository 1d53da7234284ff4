#include "control/registry/source.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "control/files/store_io.h"
#include "control/registry/crew.h"
#include "control/snapshot/saved.h"

#define PLACES_PER_TASK 256

/* All that a snapshot's folder may have, as a restore needs it. Other files stay behind. */
static const char *const contents[] = {
    MANIFEST_NAME,  SNAPSHOT_LOG,    SNAPSHOT_RUN,    SNAPSHOT_VERSION_1_FILES,
    SNAPSHOT_FILES, SNAPSHOT_IMAGES, SNAPSHOT_MEMORY, SNAPSHOT_STORE,
};

static void free_file(void *data)
{
    struct source_file *file = data;
    g_free(file->path);
    g_free(file->index);
    g_free(file);
}

void source_free(struct source *source)
{
    g_ptr_array_unref(source->files);
    g_free(source);
}

static bool read_index(struct source_file *file, GError **error)
{
    struct store_reader reader;
    const char *fault = store_reader_open(&reader, file->path, (struct store_hash){0});
    file->record.kind = FILE_STORE;
    file->record.header = reader.header;
    file->index = g_steal_pointer(&reader.index);
    store_reader_close(&reader);
    return !fault || fail(error, STORE_FAULT, file->path, fault);
}

static bool count(struct source *source, struct source_file *file, GError **error)
{
    if ((source->bytes += file->record.size) > LARGEST_SNAPSHOT)
        return fail(error, "the snapshot is larger than the limit of %s",
                    format_size(LARGEST_SNAPSHOT).text);
    if (source->files->len > MOST_FILES)
        return fail(error, "the snapshot has more than the limit of %d files", MOST_FILES);
    if (file->record.kind == FILE_PLAIN &&
        part_is_store_file(&(struct snapshot_part){.path = file->record.path}) &&
        !read_index(file, error))
        return false;
    file->data = catalog_file_data(&file->record);
    file->first_place = source->places;
    source->places += file->data.places;
    for (uint32_t i = 0; i < file->data.places; i++)
        source->data_bytes += !file->index || hash_is_set(file->index[i]) ? STORE_BLOCK : 0;
    return true;
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static bool add(struct source *source, const char *folder, const char *relative, GError **error);

static bool add_entries(struct source *source, const char *folder, const struct source_file *parent,
                        GError **error)
{
    g_autoptr(GDir) entries = g_dir_open(parent->path, 0, error);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        g_ptr_array_add(paths, g_build_filename(parent->record.path, name, NULL));
    g_ptr_array_sort(paths, compare_names);
    FOR_EACH (char, path, paths)
        if (!add(source, folder, path, error))
            return false;
    return entries;
}

/* No link is followed, since it could lead to a secret of whoever pushes. */
static bool add(struct source *source, const char *folder, const char *relative, GError **error)
{
    struct source_file *file = g_new0(struct source_file, 1);
    struct catalog_file *record = &file->record;
    struct stat status;
    g_ptr_array_add(source->files, file);
    file->path = g_build_filename(folder, relative, NULL);
    if (lstat(file->path, &status) != 0)
        return fail(error, "cannot read %s: %s", file->path, g_strerror(errno));
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return fail(error, "%s is a link or a special file, which no snapshot has", file->path);
    if (g_strlcpy(record->path, relative, sizeof record->path) >= sizeof record->path)
        return fail(error, "%s has a longer name than any file of a snapshot", file->path);
    record->kind = S_ISDIR(status.st_mode) ? FILE_FOLDER : FILE_PLAIN;
    record->mode = status.st_mode & ACCESSPERMS;
    record->size = record->kind == FILE_FOLDER ? 0 : status.st_size;
    bool has_entries = record->kind == FILE_FOLDER && !g_str_equal(relative, ".");
    return count(source, file, error) && (!has_entries || add_entries(source, folder, file, error));
}

struct source *source_open(const char *folder, GError **error)
{
    struct source *source = g_new0(struct source, 1);
    source->files = g_ptr_array_new_with_free_func(free_file);
    bool is_read = add(source, folder, ".", error);
    for (size_t i = 0; is_read && i < G_N_ELEMENTS(contents); i++) {
        g_autofree char *path = g_build_filename(folder, contents[i], NULL);
        is_read = !g_file_test(path, G_FILE_TEST_EXISTS) || add(source, folder, contents[i], error);
    }
    if (!is_read)
        g_clear_pointer(&source, source_free);
    return source;
}

void block_reader_close(struct block_reader *reader)
{
    if (reader->file && reader->fd >= 0)
        close(reader->fd);
}

bool block_read(struct block_reader *reader, const struct source_file *file, uint32_t position,
                char *into, GError **error)
{
    if (reader->file != file || reader->fd < 0) {
        block_reader_close(reader);
        *reader = (struct block_reader){
            file, open(file->path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)};
    }
    uint64_t at = position * STORE_BLOCK, size = at_most(STORE_BLOCK, file->data.length - at);
    memset(into + size, 0, STORE_BLOCK - size);
    return (reader->fd >= 0 && file_read_at(reader->fd, into, size, file->data.offset + at)) ||
           fail(error, "cannot read %s: %s", file->path, g_strerror(errno));
}

struct stretch {
    const struct source_file *file;
    uint32_t first;
};

struct visit {
    GArray *stretches;
    block_visitor *visitor;
    void *data;
};

static bool visit_stretch(size_t number, void *data, GError **error)
{
    const struct visit *visit = data;
    struct stretch stretch = g_array_index(visit->stretches, struct stretch, number);
    const struct source_file *file = stretch.file;
    g_auto(BlockReader) reader = {0};
    for (uint32_t i = stretch.first; i < MIN(stretch.first + PLACES_PER_TASK, file->data.places);
         i++)
        if ((!file->index || hash_is_set(file->index[i])) &&
            !visit->visitor(&reader, file, i, visit->data, error))
            return false;
    return true;
}

void source_visit(const struct source *source, block_visitor *visitor, void *data)
{
    g_autoptr(GArray) stretches = g_array_new(FALSE, FALSE, sizeof(struct stretch));
    FOR_EACH (struct source_file, file, source->files)
        for (struct stretch each = {file, 0}; each.first < file->data.places;
             each.first += PLACES_PER_TASK)
            g_array_append_val(stretches, each);
    crew_run(stretches->len, crew_cores(), visit_stretch,
             &(struct visit){stretches, visitor, data});
}
