#include "analysis/source/tails.h"

#include <unistd.h>

#include "analysis/source/files.h"
#include "analysis/source/record.h"
#include "common/units.h"

#define FIRST_CHUNK_BYTES (8 * KIB)
#define LARGEST_CHUNK_BYTES (32 * MIB)
#define SIDES_OF_A_CYCLE 4

struct tail {
    const struct spool_file *file;
    uint64_t from;     /* what follows is taken */
    int64_t unread_ns; /* no event before `from` is later */
    bool is_taken;
};

struct tails {
    struct tail *items;
    GSequence *unread; /* struct tail *, the latest first */
};

/* Records that follow one another from a `process` event on. */
struct stretch {
    uint64_t from;
    unsigned sides;
    int64_t first_ns, last_ns;
};

/* walk_records() confirms the guess, by reaching a known end. */
static bool seems_to_begin_side(const char *bytes, size_t size)
{
    const struct record *record = record_at(bytes, size);
    struct event first, second;
    if (!record_seems_process(record, &first))
        return false;
    const struct record *next = record_at(bytes + record->head.size, size - record->head.size);
    return next && record_decode(next, &second) && first.origin.op &&
           first.origin.op == second.origin.op;
}

/* False unless the records reach the end of the bytes, or one that the file's end has cut. */
static bool walk_records(const char *bytes, size_t size, bool ends_file, struct stretch *stretch)
{
    int64_t offset_ns = 0;
    const struct record *record;
    for (; (record = record_at(bytes, size)); bytes += record->head.size) {
        struct event event;
        bool begins_side = record_decode_process(record, &event);
        if (begins_side)
            offset_ns = event.process.clock_offset_ns;
        int64_t unix_ns;
        if (!record_unix_time(record, offset_ns, &unix_ns))
            return false;
        if (begins_side && !stretch->sides++)
            stretch->first_ns = unix_ns;
        stretch->last_ns = MAX(stretch->last_ns, unix_ns);
        size -= record->head.size;
    }
    return size == 0 || (ends_file && size < SPOOL_RECORD_MAX);
}

/* False where the file must be read from its start: it is damaged, or no side begins near `end`. */
static bool stretch_before(const struct spool_file *file, uint64_t end, struct stretch *stretch)
{
    int fd = open_regular(file->path);
    bool found = false;
    for (uint64_t size = FIRST_CHUNK_BYTES; fd >= 0 && size <= LARGEST_CHUNK_BYTES; size *= 4) {
        uint64_t count = MIN(size, end), at = 0;
        g_autofree char *bytes = g_malloc(count);
        if (pread(fd, bytes, count, (off_t)(end - count)) != (ssize_t)count)
            break;
        while (at < count && !seems_to_begin_side(bytes + at, count - at))
            at++;
        *stretch = (struct stretch){.from = end - count + at};
        found = at < count && walk_records(bytes + at, count - at, end == file->bytes, stretch);
        if (at < count || count == end)
            break;
    }
    if (fd >= 0)
        close(fd);
    return found;
}

/* Returns how many sides it has taken. */
static unsigned step_back(struct tail *tail)
{
    struct stretch stretch = {0};
    bool found = stretch_before(tail->file, tail->from, &stretch);
    tail->from = found && stretch.from > sizeof(struct spool_header) ? stretch.from : 0;
    tail->unread_ns = stretch.first_ns;
    tail->is_taken = true;
    return stretch.sides;
}

static int latest_first(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    const struct tail *one = a, *other = b;
    return ORDER(other->unread_ns, one->unread_ns);
}

struct tails *tails_new(const GArray *spools)
{
    struct tails *tails = g_new(struct tails, 1);
    *tails = (struct tails){g_new(struct tail, spools->len), g_sequence_new(NULL)};
    for (unsigned i = 0; i < spools->len; i++) {
        const struct spool_file *file = &g_array_index(spools, struct spool_file, i);
        struct stretch last;
        bool is_dated = stretch_before(file, file->bytes, &last);
        tails->items[i] = is_dated ? (struct tail){file, file->bytes, last.last_ns, false}
                                   : (struct tail){.file = file, .is_taken = true};
        if (is_dated)
            g_sequence_insert_sorted(tails->unread, &tails->items[i], latest_first, NULL);
    }
    return tails;
}

void tails_free(struct tails *tails)
{
    g_sequence_free(tails->unread);
    g_free(tails->items);
    g_free(tails);
}

void tails_extend(struct tails *tails, int64_t unix_ns, uint64_t bytes)
{
    while (bytes && !g_sequence_is_empty(tails->unread)) {
        GSequenceIter *place = g_sequence_get_begin_iter(tails->unread);
        struct tail *tail = g_sequence_get(place), before = *tail;
        step_back(tail);
        if (before.unread_ns < unix_ns)
            bytes -= MIN(bytes, before.from - tail->from);
        if (tail->from)
            g_sequence_sort_changed(place, latest_first, NULL);
        else
            g_sequence_remove(place);
    }
}

int64_t tails_horizon_ns(const struct tails *tails)
{
    if (g_sequence_is_empty(tails->unread))
        return INT64_MIN;
    return ((struct tail *)g_sequence_get(g_sequence_get_begin_iter(tails->unread)))->unread_ns;
}

uint64_t tails_offset(const struct tails *tails, unsigned index)
{
    struct tail tail = tails->items[index];
    if (!tail.is_taken)
        return TAIL_UNREAD;
    for (unsigned sides = 0; tail.from && sides < SIDES_OF_A_CYCLE;)
        sides += step_back(&tail);
    return tail.from;
}
