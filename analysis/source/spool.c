#include "analysis/source/spool.h"

#include <sys/stat.h>

#include "analysis/source/files.h"
#include "analysis/source/record.h"
#include "common/units.h"

/* How many records other threads may append between one thread's reading the clock and writing. */
#define REORDER_WINDOW 4096

/*
 * One container's clocks differ by more than SAME_CLOCK_NS, so no two have the same slot. The
 * clocks of replicas that were restored at once differ by less, but each replica is in a pid
 * namespace of its own.
 */
struct clock {
    unsigned container; /* a hash of the boot id and the pid namespace */
    int64_t slot;       /* the offset, in units of SAME_CLOCK_NS */
    int64_t offset_ns;
};

struct spool {
    struct reader *reader;
    GHashTable *clocks;
    int64_t offset_ns;
    int64_t last_ns; /* of the last record that was read */
    GQueue window;   /* struct record *, by time, which has become Unix time */
};

static guint clock_hash(const void *key)
{
    const struct clock *clock = key;
    return clock->container ^ g_int64_hash(&clock->slot);
}

static gboolean clock_equal(const void *a, const void *b)
{
    const struct clock *one = a, *other = b;
    return one->container == other->container && one->slot == other->slot;
}

GHashTable *spool_clocks_new(void)
{
    return g_hash_table_new_full(clock_hash, clock_equal, g_free, NULL);
}

static int64_t shared_offset(GHashTable *clocks, const struct event_process *process)
{
    int64_t offset_ns = process->clock_offset_ns;
    struct clock clock = {g_str_hash(process->boot_id) ^ g_int64_hash(&process->pid_ns),
                          offset_ns / SAME_CLOCK_NS - (offset_ns < 0), offset_ns};
    for (int step = -1; step <= 1; step++) {
        const struct clock *known =
            g_hash_table_lookup(clocks, &(struct clock){clock.container, clock.slot + step, 0});
        if (known && ABS(known->offset_ns - offset_ns) <= SAME_CLOCK_NS)
            return known->offset_ns;
    }
    g_hash_table_add(clocks, g_memdup2(&clock, sizeof clock));
    return offset_ns;
}

/* False if the record's time cannot be true. */
static bool make_unix_time(struct spool *spool, struct record *record)
{
    struct event event;
    int64_t unix_ns;
    if (record_decode_process(record, &event)) {
        if (!record_unix_time(record, event.process.clock_offset_ns, &unix_ns))
            return false;
        spool->offset_ns = shared_offset(spool->clocks, &event.process);
    }
    if (!record_unix_time(record, spool->offset_ns, &unix_ns))
        return false;
    record->head.time_ns = unix_ns;
    return true;
}

/* Records before any `process` event take the offset of the first. False if there is none. */
static bool find_first_offset(struct spool *spool, FILE *file)
{
    off_t start = ftello(file);
    bool needed = false;
    for (union record_buffer buffer; record_read(file, &buffer) == RECORD_READ;) {
        needed = buffer.record.head.id != EVENT_PROCESS;
        if (!needed) {
            make_unix_time(spool, &buffer.record);
            break;
        }
    }
    fseeko(file, start, SEEK_SET);
    return !needed;
}

static void insert_by_time(GQueue *window, struct record *record)
{
    GList *earlier = window->tail;
    while (earlier && ((struct record *)earlier->data)->head.time_ns > record->head.time_ns)
        earlier = earlier->prev;
    g_queue_insert_after(window, earlier, record);
}

static bool deliver_all_but(struct spool *spool, unsigned kept, GError **error)
{
    while (spool->window.length > kept) {
        g_autofree struct record *record = g_queue_pop_head(&spool->window);
        struct event event;
        if (record_decode(record, &event) &&
            !reader_deliver(spool->reader, &event, record->head.time_ns, error))
            return false;
    }
    return true;
}

/* `*whole` says whether the records went on to the end of the file. */
static bool read_records(struct spool *spool, FILE *file, bool *whole, GError **error)
{
    for (;;) {
        union record_buffer buffer;
        enum record_status status = record_read(file, &buffer);
        if (status != RECORD_READ || !make_unix_time(spool, &buffer.record)) {
            *whole = status == RECORD_END;
            return deliver_all_but(spool, 0, error);
        }
        spool->last_ns = (int64_t)buffer.record.head.time_ns;
        insert_by_time(&spool->window, g_memdup2(&buffer, buffer.record.head.size));
        if (!deliver_all_but(spool, REORDER_WINDOW, error))
            return false;
    }
}

bool spool_is_cut(const char *path)
{
    return strstr(basename(path), SPOOL_CUT_SUFFIX);
}

static void note_gap(struct reader *reader, const char *path, bool whole)
{
    if (spool_is_cut(path))
        add_warning(reader->warnings,
                    "a write to %s failed (was the disk full?): its later events are lost", path);
    else if (!whole)
        add_warning(reader->warnings, WARNING_CUT_SHORT, path);
    else
        return;
    reader->source.losses.gaps++;
}

static void note_missing_header(struct reader *reader, const char *path, enum header_status status)
{
    if (status != HEADER_FOREIGN) {
        note_gap(reader, path, status == HEADER_NONE);
        return;
    }
    add_warning(reader->warnings, "%s is not a ckscope spool file", path);
    reader->source.losses.gaps++; /* a power cut can leave a file of zeros */
}

/* No record dates such a loss, but it came no later than the file's last write. */
static bool was_written_since(FILE *file, int64_t unix_ns)
{
    struct stat status;
    return fstat(fileno(file), &status) != 0 ||
           status.st_mtim.tv_sec >= (unix_ns - FILE_CLOCK_SLACK_NS) / NS_PER_S;
}

bool spool_read(FILE *file, const char *path, uint64_t offset, GHashTable *clocks,
                struct reader *reader, GError **error)
{
    struct spool_header header;
    enum header_status status = spool_header_read(file, &header);
    if (status == HEADER_NEWER)
        return fail(error,
                    "%s has spool format %u, and this ckscope reads up to %d: use a newer ckscope",
                    path, header.version, SPOOL_VERSION);
    if (status != HEADER_READ) {
        if (was_written_since(file, reader->flaws_since_ns))
            note_missing_header(reader, path, status);
        return true;
    }

    reader->source.is_tail = offset && fseeko(file, (off_t)offset, SEEK_SET) == 0;
    struct spool spool = {.reader = reader, .clocks = clocks, .window = G_QUEUE_INIT};
    if (!find_first_offset(&spool, file))
        add_warning(reader->warnings,
                    "%s has no `process` event: its durations hold, but its times cannot be "
                    "aligned with other files'",
                    path);
    bool whole = true;
    bool done = read_records(&spool, file, &whole, error);
    g_queue_clear_full(&spool.window, g_free);
    /* Damage in mid-file may hide later events. */
    bool is_undated = !spool.last_ns || !feof(file);
    if (spool.last_ns >= reader->flaws_since_ns ||
        (is_undated && was_written_since(file, reader->flaws_since_ns)))
        note_gap(reader, path, whole);
    return done;
}
