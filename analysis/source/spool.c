#include "analysis/source/spool.h"

#include "analysis/source/record.h"
#include "common/units.h"

/*
 * Each `process` event measures the clock offset anew. Measurements this close are the same clock;
 * a time namespace, a CRIU restore or a reboot moves it by far more.
 */
#define SAME_CLOCK_NS (10 * NS_PER_MS)

/* How many records other threads may append between one thread's reading the clock and writing. */
#define REORDER_WINDOW 4096

struct clock {
    unsigned boot; /* a hash of the boot id */
    int64_t offset_ns;
};

struct spool {
    struct reading *reading;
    GArray *clocks;
    int64_t offset_ns;
    GQueue window; /* struct record *, by time, which has become Unix time */
};

GArray *spool_clocks_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct clock));
}

static int64_t shared_offset(GArray *clocks, const struct event_process *process)
{
    struct clock clock = {g_str_hash(process->boot_id), process->clock_offset_ns};
    for (unsigned i = 0; i < clocks->len; i++) {
        const struct clock *known = &g_array_index(clocks, struct clock, i);
        if (known->boot == clock.boot && ABS(known->offset_ns - clock.offset_ns) <= SAME_CLOCK_NS)
            return known->offset_ns;
    }
    g_array_append_val(clocks, clock);
    return clock.offset_ns;
}

/* False if the record's time cannot be true. */
static bool make_unix_time(struct spool *spool, struct record *record)
{
    struct event event;
    if (record->head.id == EVENT_PROCESS && record_decode(record, &event)) {
        int64_t offset_ns = event.process.clock_offset_ns;
        if (offset_ns <= -TIME_LIMIT_NS || offset_ns >= TIME_LIMIT_NS)
            return false;
        spool->offset_ns = shared_offset(spool->clocks, &event.process);
    }
    record->head.time_ns += spool->offset_ns;
    return record->head.time_ns < TIME_LIMIT_NS;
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
            !reading_deliver(spool->reading, &event, record->head.time_ns, error))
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
        insert_by_time(&spool->window, g_memdup2(&buffer, buffer.record.head.size));
        if (!deliver_all_but(spool, REORDER_WINDOW, error))
            return false;
    }
}

static void note_gap(struct reading *reading, const char *path, bool whole)
{
    if (g_str_has_suffix(path, SPOOL_CUT_SUFFIX))
        add_warning(reading->warnings,
                    "a write to %s failed (was the disk full?): its later events are lost", path);
    else if (!whole)
        add_warning(reading->warnings, WARNING_CUT_SHORT, path);
    else
        return;
    reading->source.losses.gaps++;
}

bool spool_read(FILE *file, const char *path, GArray *clocks, struct reading *reading,
                GError **error)
{
    struct spool_header header;
    size_t got = fread(&header, 1, sizeof header, file);
    if (memcmp(header.magic, SPOOL_MAGIC, MIN(got, sizeof header.magic)) != 0) {
        add_warning(reading->warnings, "%s is not a ckscope spool file", path);
        return true;
    }
    if (got < sizeof header) {
        note_gap(reading, path, got == 0);
        return true;
    }
    if (header.version > SPOOL_VERSION)
        return fail(error,
                    "%s has spool format %u, and this ckscope reads up to %d: use a newer ckscope",
                    path, header.version, SPOOL_VERSION);

    struct spool spool = {.reading = reading, .clocks = clocks, .window = G_QUEUE_INIT};
    if (!find_first_offset(&spool, file))
        add_warning(reading->warnings,
                    "%s has no `process` event: its durations hold, but its times cannot be "
                    "aligned with other files'",
                    path);
    bool whole = true;
    bool done = read_records(&spool, file, &whole, error);
    g_queue_clear_full(&spool.window, g_free);
    note_gap(reading, path, whole);
    return done;
}
