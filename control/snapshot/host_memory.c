#include "control/snapshot/host_memory.h"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "control/criu/image_memory.h"
#include "control/files/parallel.h"
#include "control/files/store_io.h"

#define RUNS SNAPSHOT_MEMORY "/runs"
#define SHARD_FORMAT SNAPSHOT_MEMORY "/%zu.store"
#define SHARD_SIZE (16 * MIB)

struct stored_run {
    uint64_t pid, address, length, is_shared;
};

/* The runs as one stream of bytes, which the shards divide. */
struct stream {
    const char *folder;
    GArray *runs;   /* struct page_run */
    GArray *starts; /* uint64_t: each run's offset in the stream */
    uint64_t length;
    GError *failure;
    /* For a restore: */
    const struct saved *saved;
    GHashTable *shards; /* struct snapshot_part *, by path */
};

static void measure(struct stream *stream)
{
    stream->starts = g_array_sized_new(FALSE, FALSE, sizeof(uint64_t), stream->runs->len);
    for (guint i = 0; i < stream->runs->len; i++) {
        g_array_append_val(stream->starts, stream->length);
        stream->length += g_array_index(stream->runs, struct page_run, i).length;
    }
}

/* The part of one run that begins at `offset` in the stream, and has at most `most` bytes. */
static struct page_run piece_at(const struct stream *stream, uint64_t offset, uint64_t most)
{
    guint low = 0, high = stream->runs->len;
    while (high - low > 1)
        *(g_array_index(stream->starts, uint64_t, (low + high) / 2) <= offset ? &low : &high) =
            (low + high) / 2;
    struct page_run piece = g_array_index(stream->runs, struct page_run, low);
    uint64_t skipped = offset - g_array_index(stream->starts, uint64_t, low);
    piece.address += skipped;
    piece.source_offset += skipped;
    piece.length = at_most(piece.length - skipped, most);
    return piece;
}

/* Only the first failure is kept. */
G_GNUC_PRINTF(2, 3) static void note_failure(struct stream *stream, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    GError *failure = g_error_new_valist(CKSCOPE_ERROR, STATUS_FAILED, format, arguments);
    va_end(arguments);
    if (!g_atomic_pointer_compare_and_exchange(&stream->failure, NULL, failure))
        g_error_free(failure);
}

static bool run_shards(struct stream *stream, parallel_task *task, GError **error)
{
    measure(stream);
    parallel_run(round_up(stream->length, SHARD_SIZE) / SHARD_SIZE, task, stream);
    g_array_unref(stream->starts);
    if (stream->failure)
        g_propagate_error(error, stream->failure);
    return !stream->failure;
}

struct shard {
    const struct stream *stream;
    uint64_t start;
};

static bool read_pages(void *buffer, size_t size, uint64_t offset, void *data)
{
    const struct shard *shard = data;
    for (size_t done = 0; done < size;) {
        struct page_run piece = piece_at(shard->stream, shard->start + offset + done, size - done);
        if (!file_read_at(piece.source, (char *)buffer + done, piece.length, piece.source_offset))
            return false;
        done += piece.length;
    }
    return true;
}

/* Frees the image's copy of the pages, so that the snapshot never holds its memory twice. */
static void free_sources(const struct stream *stream, uint64_t offset, uint64_t end)
{
    while (offset < end) {
        struct page_run first = piece_at(stream, offset, end - offset), last = first, next;
        for (offset += first.length;
             offset < end && (next = piece_at(stream, offset, end - offset)).source == first.source;
             offset += next.length)
            last = next;
        fallocate(first.source, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, first.source_offset,
                  last.source_offset + last.length - first.source_offset);
    }
}

static void save_shard(size_t number, void *buffer, void *data)
{
    struct stream *stream = data;
    struct shard shard = {stream, number * SHARD_SIZE};
    uint64_t length = at_most(SHARD_SIZE, stream->length - shard.start);
    g_autofree char *path = g_strdup_printf("%s/" SHARD_FORMAT, stream->folder, number);
    if (g_atomic_pointer_get(&stream->failure))
        return;
    if (store_write_file(path, length, read_pages, &shard, buffer))
        free_sources(stream, shard.start, shard.start + length);
    else
        note_failure(stream, "cannot write %s: %s", path, g_strerror(errno));
}

static bool save_runs(const char *snapshot, const GArray *runs, GError **error)
{
    g_autoptr(GArray) stored = g_array_sized_new(FALSE, FALSE, sizeof(struct stored_run), 1);
    for (guint i = 0; i < runs->len; i++) {
        const struct page_run *run = &g_array_index(runs, struct page_run, i);
        struct stored_run each = {run->pid, run->address, run->length, run->is_shared};
        g_array_append_val(stored, each);
    }
    g_autofree char *path = g_build_filename(snapshot, RUNS, NULL);
    return g_file_set_contents_full(path, stored->data, stored->len * sizeof(struct stored_run),
                                    G_FILE_SET_CONTENTS_NONE, 0600, error);
}

bool host_memory_save(const char *snapshot, GError **error)
{
    g_autofree char *images = g_build_filename(snapshot, SNAPSHOT_IMAGES, NULL);
    struct taken_pages taken;
    bool is_saved = image_take_pages(images, &taken, error) &&
                    run_shards(&(struct stream){snapshot, .runs = taken.runs}, save_shard, error) &&
                    save_runs(snapshot, taken.runs, error);
    taken_pages_clear(&taken);
    return is_saved;
}

/* Empty if the snapshot has no runs, as is so in version 1. */
static GArray *load_runs(const struct saved *saved)
{
    GArray *runs = g_array_new(FALSE, FALSE, sizeof(struct page_run));
    g_autofree char *path = g_build_filename(saved->held, RUNS, NULL);
    g_autofree struct stored_run *stored = NULL;
    gsize size = 0;
    g_file_get_contents(path, (char **)&stored, &size, NULL);
    for (size_t i = 0; i < size / sizeof *stored; i++) {
        struct page_run run = {
            stored[i].pid, stored[i].address, stored[i].length, stored[i].is_shared, -1, 0};
        g_array_append_val(runs, run);
    }
    return runs;
}

uint64_t host_memory_bytes(const struct saved *saved)
{
    g_autoptr(GArray) runs = load_runs(saved);
    uint64_t bytes = 0;
    for (guint i = 0; i < runs->len; i++)
        bytes += g_array_index(runs, struct page_run, i).length;
    return bytes;
}

/* One call takes many pieces, so that short runs cost little. On failure errno is set. */
static bool write_pages(const struct stream *stream, const char *bytes, size_t size,
                        uint64_t offset, bool are_zeros)
{
    for (size_t done = 0; done < size;) {
        struct iovec places[PARALLEL_BUFFER_SIZE / SMALL_PAGE], here = {(char *)bytes + done, 0};
        struct page_run first = piece_at(stream, offset + done, 1);
        size_t count = 0;
        while (done < size && count < G_N_ELEMENTS(places)) {
            struct page_run piece = piece_at(stream, offset + done, size - done);
            if (piece.pid != first.pid || piece.is_shared != first.is_shared)
                break;
            places[count++] = (struct iovec){(void *)piece.address, piece.length};
            here.iov_len += piece.length;
            done += piece.length;
        }
        errno = EFAULT;
        if ((first.is_shared || !are_zeros) &&
            process_vm_writev(first.pid, &here, 1, places, count, 0) != (ssize_t)here.iov_len)
            return false;
    }
    return true;
}

/* Returns a fault of the file's, or NULL. */
static const char *write_shard(struct stream *stream, const struct store_reader *reader,
                               uint64_t start, void *buffer)
{
    static char zeros[PARALLEL_BUFFER_SIZE];
    uint64_t length = reader->header.length;
    if (length != at_most(SHARD_SIZE, stream->length - start))
        return "is of another snapshot";
    for (uint64_t at = 0, size; at < length; at += size) {
        size_t first = at / STORE_BLOCK;
        size_t count = store_reader_count_alike(reader, first, PARALLEL_BUFFER_SIZE / STORE_BLOCK);
        bool are_zeros = !hash_is_set(reader->index[first]);
        const char *fault = are_zeros ? NULL : store_reader_read(reader, first, count, buffer);
        size = at_most(count * STORE_BLOCK, length - at);
        if (fault)
            return fault;
        if (!write_pages(stream, are_zeros ? zeros : buffer, size, start + at, are_zeros)) {
            note_failure(stream, "cannot write the server's memory back (%s); free some memory",
                         g_strerror(errno));
            break;
        }
    }
    return NULL;
}

static void restore_shard(size_t number, void *buffer, void *data)
{
    struct stream *stream = data;
    if (g_atomic_pointer_get(&stream->failure))
        return;
    g_autofree char *relative = g_strdup_printf(SHARD_FORMAT, number);
    g_autofree char *path = g_build_filename(stream->folder, relative, NULL);
    g_autofree char *name = g_build_filename(stream->saved->path, relative, NULL);
    const struct snapshot_part *part = g_hash_table_lookup(stream->shards, relative);
    struct store_reader reader = {.fd = -1};
    const char *fault =
        part ? store_reader_open(&reader, path, part->hash) : "is not in the manifest";
    if ((fault = fault ?: write_shard(stream, &reader, number * SHARD_SIZE, buffer)))
        note_failure(stream, STORE_FAULT, name, fault);
    store_reader_close(&reader);
}

/* Only a process of the tree is ever written to, whatever the snapshot says. */
static bool find_processes(GArray *runs, pid_t root, GError **error)
{
    g_autoptr(GArray) tree = process_tree(root);
    g_autoptr(GHashTable) by_inner_pid = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < tree->len; i++) {
        pid_t pid = g_array_index(tree, struct process_stat, i).pid;
        g_hash_table_insert(by_inner_pid, GSIZE_TO_POINTER(process_inner_pid(pid)),
                            GSIZE_TO_POINTER(pid));
    }
    for (guint i = 0; i < runs->len; i++) {
        uint64_t *pid = &g_array_index(runs, struct page_run, i).pid, inner = *pid;
        if (!(*pid = GPOINTER_TO_SIZE(g_hash_table_lookup(by_inner_pid, GSIZE_TO_POINTER(inner)))))
            return fail(error, "the server's pid %d did not come back", (pid_t)inner);
    }
    return true;
}

bool host_memory_restore(const struct saved *saved, pid_t root, GError **error)
{
    g_autoptr(GArray) runs = load_runs(saved);
    g_autoptr(GHashTable) shards = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (struct snapshot_part, part, saved->manifest->contents)
        if (part_has_host_memory(part))
            g_hash_table_insert(shards, part->path, part);
    if (!runs->len && g_hash_table_size(shards))
        return fail(error, STORE_FAULT, RUNS, "cannot be read");
    struct stream stream = {saved->held, runs, .saved = saved, .shards = shards};
    return find_processes(runs, root, error) && run_shards(&stream, restore_shard, error);
}
