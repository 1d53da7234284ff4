#include "cli/watch/keep.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/figures/figures.h"
#include "analysis/source/reader.h"
#include "analysis/tracecompass/tracecompass.h"
#include "common/for_each.h"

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

/* A writer opens its file by name, so it never writes to a file that was renamed. */
static bool has_writers_name(const struct followed_file *file)
{
    return g_str_has_suffix(file->found.path, SPOOL_SUFFIX) &&
           !g_str_has_suffix(file->found.path, SPOOL_CUT_SUFFIX);
}

/*
 * For each writer, the stream that has its latest event: a writer never returns to an older stream.
 */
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
    /*
     * `-o DIR` copies a writer's latest events, so a stream may overlap the latest one and still be
     * in use.
     */
    const struct stream *latest = g_hash_table_lookup(current, &stream->writer);
    return has_writers_name(file) && stream->cursor.last_ns >= latest->first_ns &&
           writers_may_return(writers, stream);
}

/* The file must be unchanged since it was read, and no link to it may lead out of the folder. */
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

/* A server names its file PID-HASH.spool, and the copy that `-o` saves is PID-HASH-OFFSET.spool. */
static bool is_a_servers_own(const struct followed_file *file)
{
    const char *name = basename(file->found.path), *dash = strchr(name, '-');
    return !file->stream->writer.is_command && dash && dash[1 + strcspn(dash + 1, "-.")] == '.';
}

/* `record` and `probe` leave a file for Trace Compass above the spool of their recording. */
static bool is_in_recording(const char *subfolder, size_t top_length)
{
    g_autofree char *place = realpath(subfolder, NULL);
    for (; place && strlen(place) > top_length; *strrchr(place, '/') = '\0') {
        g_autofree char *sign = g_build_filename(place, TRACECOMPASS_FILE, NULL);
        if (g_file_test(sign, G_FILE_TEST_EXISTS))
            return true;
    }
    return false;
}

/*
 * The folder, and each subfolder in which a server writes. Any other subfolder holds a saved trace.
 */
static GHashTable *find_spools(const char *folder, const GPtrArray *files)
{
    GHashTable *spools = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH (struct followed_file, file, files)
        if (is_a_servers_own(file))
            g_hash_table_add(spools, g_path_get_dirname(file->found.path));

    g_autofree char *top = realpath(folder, NULL);
    GHashTableIter each;
    g_hash_table_iter_init(&each, spools);
    for (char *spool; g_hash_table_iter_next(&each, (void **)&spool, NULL);)
        if (!top || is_in_recording(spool, strlen(top)))
            g_hash_table_iter_remove(&each);

    g_autofree char *any_file = g_build_filename(folder, "file", NULL);
    g_hash_table_add(spools, g_path_get_dirname(any_file)); /* spelt as in the files' paths */
    return spools;
}

static GPtrArray *present_files(const struct follower *follower)
{
    GPtrArray *files = g_ptr_array_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, follower->files);
    for (struct followed_file *file; g_hash_table_iter_next(&each, (void **)&file, NULL);)
        if (file->stream && file->seen_pass == follower->pass)
            g_ptr_array_add(files, file);
    return files;
}

void keep_within_limit(const char *folder, struct follower *follower, struct writers *writers,
                       struct spool_state *state)
{
    g_autoptr(GPtrArray) present = present_files(follower);
    g_autoptr(GHashTable) spools = find_spools(folder, present);
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    state->bytes = 0;
    FOR_EACH (struct followed_file, file, present) {
        g_autofree char *place = g_path_get_dirname(file->found.path);
        if (!g_hash_table_contains(spools, place))
            continue;
        g_ptr_array_add(files, file);
        state->bytes += file->found.bytes;
    }
    state->files = files->len;
    if (state->limit_bytes && state->bytes > state->limit_bytes)
        delete_oldest(folder, files, follower->warnings, writers, state);
}
