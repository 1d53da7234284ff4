#include "analysis/source/follow.h"

#include <errno.h>

#include "analysis/source/files.h"
#include "analysis/source/reader.h"
#include "analysis/source/spool.h"
#include "common/clock.h"
#include "common/units.h"

/* Streams whose files are gone are remembered, since a file may only be on its way elsewhere. */
#define ABSENT_STREAMS_MAX 1024

static guint hash_file(const void *file)
{
    return g_int64_hash(&((const struct followed_file *)file)->found.inode);
}

static gboolean is_same_file(const void *a, const void *b)
{
    const struct followed_file *left = a, *right = b;
    return left->found.inode == right->found.inode && left->found.device == right->found.device;
}

static void leave_stream(struct followed_file *file)
{
    if (file->stream && file->stream->file == file) {
        file->stream->file = NULL;
        file->stream->is_copied = true;
    }
    file->stream = NULL;
}

static void file_free(void *item)
{
    struct followed_file *file = item;
    leave_stream(file);
    g_free(file->found.path);
    g_free(file);
}

void follower_init(struct follower *follower)
{
    follower->files = g_hash_table_new_full(hash_file, is_same_file, file_free, NULL);
    follower->streams = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
}

void follower_clear(struct follower *follower)
{
    g_hash_table_unref(follower->files);
    g_hash_table_unref(follower->streams);
}

static struct stream *find_stream(struct follower *follower, const struct record *first,
                                  const struct cursor *start)
{
    struct event event = {.id = EVENT_COUNT};
    record_decode(first, &event);
    uint64_t id = event.origin.op ^ first->head.time_ns * UINT64_C(0x9e3779b97f4a7c15);
    struct stream *stream = g_hash_table_lookup(follower->streams, &id);
    if (stream)
        return stream;

    stream = g_new(struct stream, 1);
    *stream = (struct stream){
        .id = id, .writer.pid = event.origin.pid, .first_ns = start->last_ns, .cursor = *start};
    if (event.id == EVENT_PROCESS)
        stream->writer = (struct writer){
            .pid = event.origin.pid,
            .pid_ns = event.process.pid_ns,
            .boot = g_str_hash(event.process.boot_id),
            .host = g_str_hash(event.process.host),
            .is_command = g_str_has_prefix(event.process.command, "ckscope"),
            .identified = true,
        };
    g_hash_table_insert(follower->streams, &stream->id, stream);
    return stream;
}

/* Opens the file and finds its stream anew: it may have been emptied, or its inode used again. */
static FILE *open_file(struct follower *follower, struct followed_file *file)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(FILE) opened = fopen_regular(file->found.path, NULL);
    if (!opened) {
        if (errno != ENOENT) {
            add_warning(follower->warnings, "cannot read %s: %s", file->found.path,
                        g_strerror(errno));
            follower->is_readable = false;
        }
        return NULL;
    }

    struct cursor start;
    union record_buffer first;
    struct stream *stream = cursor_start(&start, opened, &first, &error)
                                ? find_stream(follower, &first.record, &start)
                                : NULL;
    if (error)
        add_warning(follower->warnings, "%s is passed over: %s", file->found.path, error->message);
    if (stream != file->stream)
        leave_stream(file);
    file->stream = stream;
    file->is_due = stream;
    return stream ? g_steal_pointer(&opened) : NULL;
}

static void note_break(struct follower *follower, struct stream *stream, bool is_loss)
{
    if (!stream->is_broken) {
        stream->breaks++;
        follower->gaps += is_loss;
    }
    stream->is_broken = true;
}

/* False if the file has nothing to go on with. A shorter copy of it is no break. */
static bool seek_unread(struct follower *follower, struct followed_file *file, FILE *opened)
{
    struct stream *stream = file->stream;
    if (cursor_resume(&stream->cursor, opened)) {
        stream->file = stream->file ?: file;
        return true;
    }
    bool goes_on = cursor_recover(&stream->cursor, opened, sizeof(struct spool_header));
    if (goes_on || stream->file == file)
        note_break(follower, stream, false);
    return goes_on;
}

static bool skip_damage(struct follower *follower, struct followed_file *file, FILE *opened)
{
    struct cursor *cursor = &file->stream->cursor;
    add_warning(follower->warnings, "%s is damaged: it is read on from its next operation",
                file->found.path);
    note_break(follower, file->stream, true);
    return cursor_recover(cursor, opened, cursor->process_offset + 1);
}

/* Returns true if it has stopped before an operation that begins after `until_ns`. */
static bool read_until(struct follower *follower, struct followed_file *file, int64_t until_ns)
{
    g_autoptr(FILE) opened = open_file(follower, file);
    if (!opened)
        return false;
    struct stream *stream = file->stream;
    for (bool goes_on = seek_unread(follower, file, opened); goes_on;) {
        union record_buffer buffer;
        int64_t unix_ns;
        enum cursor_status status = cursor_peek(&stream->cursor, opened, &buffer, &unix_ns);
        stream->is_torn = status == CURSOR_TORN;
        if (status != CURSOR_READ) {
            goes_on = status == CURSOR_DAMAGED && skip_damage(follower, file, opened);
            continue;
        }
        if (buffer.record.head.id == EVENT_PROCESS && unix_ns > until_ns) {
            file->next_ns = unix_ns;
            return true;
        }
        struct event event;
        bool is_known = record_decode(&buffer.record, &event);
        cursor_pass(&stream->cursor, &buffer.record, unix_ns);
        stream->is_broken = false;
        follower->read_bytes += buffer.record.head.size;
        if (is_known)
            follower->handle(follower->context, stream, &buffer.record, &event, unix_ns);
    }
    file->is_due = false;
    return false;
}

static int earliest_first(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    const struct followed_file *left = a, *right = b;
    return ORDER(left->next_ns, right->next_ns);
}

static void read_in_order(struct follower *follower, GSequence *due)
{
    while (!g_sequence_is_empty(due)) {
        struct followed_file *file = g_sequence_get(g_sequence_get_begin_iter(due));
        g_sequence_remove(g_sequence_get_begin_iter(due));
        const struct followed_file *next =
            g_sequence_is_empty(due) ? NULL : g_sequence_get(g_sequence_get_begin_iter(due));
        if (read_until(follower, file, next ? next->next_ns : INT64_MAX))
            g_sequence_insert_sorted(due, file, earliest_first, NULL);
    }
}

/* Takes the path from `found`. */
static struct followed_file *note_file(struct follower *follower, struct spool_file *found)
{
    struct followed_file key = {.found = *found};
    struct followed_file *file = g_hash_table_lookup(follower->files, &key);
    if (!file) {
        file = g_new(struct followed_file, 1);
        *file = (struct followed_file){.found = {.device = found->device, .inode = found->inode},
                                       .is_due = true};
        g_hash_table_add(follower->files, file);
    }
    bool was_cut = file->found.path && spool_is_cut(file->found.path);
    if (spool_is_cut(found->path) && !was_cut) {
        add_warning(follower->warnings,
                    "a write to %s failed (was the disk full?): events are lost", found->path);
        follower->gaps++;
    }
    if (found->bytes != file->found.bytes || found->modified_ns != file->found.modified_ns) {
        /* A file server's clock may differ from ours, so only the first look goes by it. */
        int64_t now_ns = clock_ns(CLOCK_REALTIME);
        file->changed_ns = follower->pass == 1 ? MIN(found->modified_ns, now_ns) : now_ns;
        file->is_due = true;
    }
    g_free(file->found.path);
    file->found = *found;
    found->path = NULL;
    file->seen_pass = follower->pass;
    return file;
}

static gboolean is_absent(void *file, G_GNUC_UNUSED void *value, void *follower)
{
    return ((struct followed_file *)file)->seen_pass != ((struct follower *)follower)->pass;
}

static int last_seen_first(const void *a, const void *b)
{
    const struct stream *left = *(struct stream *const *)a, *right = *(struct stream *const *)b;
    return ORDER(right->seen_pass, left->seen_pass);
}

static void forget_absent_streams(struct follower *follower)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, follower->files);
    for (struct followed_file *file; g_hash_table_iter_next(&each, (void **)&file, NULL);)
        if (file->stream)
            file->stream->seen_pass = follower->pass;

    g_autoptr(GPtrArray) absent = g_ptr_array_new();
    g_hash_table_iter_init(&each, follower->streams);
    for (struct stream *stream; g_hash_table_iter_next(&each, NULL, (void **)&stream);)
        if (stream->seen_pass != follower->pass && !stream->pins)
            g_ptr_array_add(absent, stream);
    g_ptr_array_sort(absent, last_seen_first);
    for (guint i = ABSENT_STREAMS_MAX; i < absent->len; i++)
        g_hash_table_remove(follower->streams, &((struct stream *)absent->pdata[i])->id);
}

void follower_read(struct follower *follower, const char *folder)
{
    follower->pass++;
    g_autoptr(GArray) spools = spools_find(folder, follower->warnings, &follower->is_readable);
    g_autoptr(GSequence) due = g_sequence_new(NULL);
    for (guint i = 0; i < spools->len; i++) {
        struct followed_file *file =
            note_file(follower, &g_array_index(spools, struct spool_file, i));
        g_autoptr(FILE) opened = file->is_due ? open_file(follower, file) : NULL;
        if (opened) {
            file->next_ns = file->stream->cursor.last_ns;
            g_sequence_insert_sorted(due, file, earliest_first, NULL);
        }
    }
    /* A folder that is away for a while must not be counted again when it is back. */
    if (follower->is_readable || spools->len)
        g_hash_table_foreach_remove(follower->files, is_absent, follower);
    read_in_order(follower, due);
    forget_absent_streams(follower);
}
