#include "analysis/source/ctf/record_sort.h"

#include <errno.h>
#include <glib.h>
#include <unistd.h>

#include "common/units.h"

#define BATCH_BYTES (8 * MIB)
#define BUFFER_BYTES (2 * SPOOL_RECORD_MAX)

/* A sorted part of the file, and the piece of it that is in memory. */
struct batch {
    uint64_t offset, end; /* of what is not yet merged */
    size_t at, filled;
    char buffer[BUFFER_BYTES];
};

struct record_sort {
    FILE *scratch;
    uint64_t written;
    GPtrArray *unsorted; /* const struct record *, in `bytes` */
    char *bytes;
    size_t used;
    GPtrArray *batches;
};

struct record_sort *record_sort_new(FILE *scratch)
{
    struct record_sort *sort = g_new(struct record_sort, 1);
    *sort = (struct record_sort){.scratch = scratch,
                                 .unsorted = g_ptr_array_new(),
                                 .bytes = g_malloc(BATCH_BYTES),
                                 .batches = g_ptr_array_new_with_free_func(g_free)};
    return sort;
}

void record_sort_free(struct record_sort *sort)
{
    g_ptr_array_unref(sort->unsorted);
    g_ptr_array_unref(sort->batches);
    g_free(sort->bytes);
    g_free(sort);
}

static int earliest_record_first(const void *a, const void *b)
{
    return ORDER((*(struct record *const *)a)->head.time_ns,
                 (*(struct record *const *)b)->head.time_ns);
}

static void write_batch(struct record_sort *sort)
{
    if (!sort->used)
        return;
    g_ptr_array_sort(sort->unsorted, earliest_record_first);
    for (guint i = 0; i < sort->unsorted->len; i++) {
        const struct record *record = sort->unsorted->pdata[i];
        fwrite_unlocked(record, 1, record->head.size, sort->scratch);
    }
    struct batch *batch = g_new0(struct batch, 1);
    batch->offset = sort->written;
    batch->end = sort->written += sort->used;
    g_ptr_array_add(sort->batches, batch);
    g_ptr_array_set_size(sort->unsorted, 0);
    sort->used = 0;
}

void record_sort_add(struct record_sort *sort, const struct record *record)
{
    if (sort->used + record->head.size > BATCH_BYTES)
        write_batch(sort);
    g_ptr_array_add(sort->unsorted, memcpy(sort->bytes + sort->used, record, record->head.size));
    sort->used += record->head.size;
}

static const struct record *next_of(const struct batch *batch)
{
    return record_at(batch->buffer + batch->at, batch->filled - batch->at);
}

/* Makes sure that the batch's next record is in its buffer. */
static bool fill(struct batch *batch, FILE *scratch)
{
    if (next_of(batch))
        return true;
    errno = EIO;
    ssize_t got = pread(fileno(scratch), batch->buffer, sizeof batch->buffer, (off_t)batch->offset);
    batch->at = 0;
    batch->filled = MAX(got, 0);
    return next_of(batch);
}

static int earliest_batch_first(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    const struct batch *one = a, *other = b;
    return ORDER(next_of(one)->head.time_ns, next_of(other)->head.time_ns)
               ?: ORDER(one->end, other->end);
}

/* Hands over records until the batch ends, or `rival` has an earlier one. */
static bool drain(struct batch *batch, const struct batch *rival, FILE *scratch,
                  record_handler *handle, void *context)
{
    do {
        const struct record *record = next_of(batch);
        handle(context, record);
        batch->at += record->head.size;
        batch->offset += record->head.size;
        if (batch->offset == batch->end)
            return true;
        if (!fill(batch, scratch))
            return false;
    } while (!rival || earliest_batch_first(batch, rival, NULL) < 0);
    return true;
}

bool record_sort_finish(struct record_sort *sort, record_handler *handle, void *context)
{
    write_batch(sort);
    if (fflush(sort->scratch) != 0 || ferror(sort->scratch))
        return false;

    g_autoptr(GSequence) queue = g_sequence_new(NULL);
    for (guint i = 0; i < sort->batches->len; i++) {
        if (!fill(sort->batches->pdata[i], sort->scratch))
            return false;
        g_sequence_insert_sorted(queue, sort->batches->pdata[i], earliest_batch_first, NULL);
    }
    while (!g_sequence_is_empty(queue)) {
        struct batch *batch = g_sequence_get(g_sequence_get_begin_iter(queue));
        g_sequence_remove(g_sequence_get_begin_iter(queue));
        const struct batch *rival =
            g_sequence_is_empty(queue) ? NULL : g_sequence_get(g_sequence_get_begin_iter(queue));
        if (!drain(batch, rival, sort->scratch, handle, context))
            return false;
        if (batch->offset < batch->end)
            g_sequence_insert_sorted(queue, batch, earliest_batch_first, NULL);
    }
    return true;
}
