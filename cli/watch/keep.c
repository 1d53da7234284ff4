#include "cli/watch/keep.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/figures.h"
#include "analysis/source/reader.h"

static guint hash_writer(const void *item)
{
    const struct writer *writer = item;
    return writer->pid ^ writer->pid_ns ^ writer->boot ^ writer->host;
}

static gboolean is_same_writer(const void *a, const void *b)
{
    const struct writer *left = a, *right = b;
    return left->pid == right->pid && left->pid_ns == right->pid_ns && left->boot == right->boot &&
           left->host == right->host;
}

/* A writer opens its file by its name, and so never one that was renamed. */
static bool has_writers_name(const struct followed_file *file)
{
    return g_str_has_suffix(file->found.path, SPOOL_SUFFIX) &&
           !g_str_has_suffix(file->found.path, SPOOL_CUT_SUFFIX);
}

/* For each writer, the stream that has its latest event: it does not go back to the others. */
static GHashTable *find_current_streams(const GPtrArray *oldest_first)
{
    GHashTable *current = g_hash_table_new(hash_writer, is_same_writer);
    for (guint i = 0; i < oldest_first->len; i++) {
        const struct followed_file *file = oldest_first->pdata[i];
        g_hash_table_insert(current, &file->stream->writer, file->stream);
    }
    return current;
}

static bool is_in_use(const struct followed_file *file, GHashTable *current,
                      struct writers *writers)
{
    const struct stream *stream = file->stream;
    if (file->is_due || stream->pins)
        return true;
    /* `-o DIR` copies a writer's latest events, so a stream that ends as late is not replaced. */
    const struct stream *latest = g_hash_table_lookup(current, &stream->writer);
    return has_writers_name(file) && stream->cursor.last_ns >= latest->first_ns &&
           writers_may_return(writers, stream);
}

/* It must be the file that was read, as it was read, and no link may lead out of the folder. */
static bool is_ours_to_delete(const struct spool_file *file, const char *real_folder)
{
    struct stat status;
    g_autofree char *real = realpath(file->path, NULL);
    return real && g_str_has_prefix(real, real_folder) && lstat(file->path, &status) == 0 &&
           S_ISREG(status.st_mode) && status.st_ino == file->inode &&
           (uint64_t)status.st_size == file->bytes;
}

static int compare_ages(const void *a, const void *b)
{
    const struct followed_file *left = *(struct followed_file *const *)a;
    const struct followed_file *right = *(struct followed_file *const *)b;
    return ORDER(left->stream->cursor.last_ns, right->stream->cursor.last_ns)
               ?: ORDER(left->found.modified_ns, right->found.modified_ns);
}

static void delete_oldest(const char *folder, GPtrArray *files, GPtrArray *warnings,
                          struct writers *writers, struct spool_state *state)
{
    g_autofree char *real = realpath(folder, NULL);
    if (!real)
        return;
    g_autofree char *real_folder = g_build_filename(real, "/", NULL);
    g_ptr_array_sort(files, compare_ages);
    g_autoptr(GHashTable) current = find_current_streams(files);
    for (guint i = 0; i < files->len && state->bytes > state->limit_bytes; i++) {
        const struct followed_file *file = files->pdata[i];
        if (is_in_use(file, current, writers) || !is_ours_to_delete(&file->found, real_folder))
            continue;
        if (unlink(file->found.path) == 0) {
            state->files--;
            state->bytes -= file->found.bytes;
            state->deleted_files++;
        } else if (errno != ENOENT) {
            add_warning(warnings, "--keep cannot delete from %s: %s", folder, g_strerror(errno));
        }
    }
}

void keep_within_limit(const char *folder, struct follower *follower, struct writers *writers,
                       struct spool_state *state)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    state->bytes = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, follower->files);
    for (struct followed_file *file; g_hash_table_iter_next(&each, (void **)&file, NULL);) {
        if (!file->stream || file->seen_pass != follower->pass)
            continue;
        g_ptr_array_add(files, file);
        state->bytes += file->found.bytes;
    }
    state->files = files->len;
    if (state->limit_bytes && state->bytes > state->limit_bytes)
        delete_oldest(folder, files, follower->warnings, writers, state);
}
