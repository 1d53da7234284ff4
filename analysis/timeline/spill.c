/*
 * A spill is a sequence of bytes that only grows. A list is a chain of blocks in it, from the last
 * to the first. The file has no name and no other reader, so items keep their pointers.
 */
#include "analysis/timeline/spill.h"

#include <errno.h>
#include <unistd.h>

#include "common/units.h"

#define MOST_BYTES_IN_MEMORY (4 * MIB)

struct spill {
    const struct timeline *timeline;
    int fd;
    uint64_t file_bytes;
    GString *newest; /* the bytes that follow those of the file */
    bool write_failed;
    int read_error;
};

/* The block's items follow it. */
struct block_head {
    uint64_t previous_block;
    uint64_t count;
};

struct spill *spill_new(const struct timeline *timeline)
{
    struct spill *spill = g_new(struct spill, 1);
    *spill = (struct spill){.timeline = timeline, .fd = -1, .newest = g_string_new(NULL)};
    return spill;
}

void spill_free(struct spill *spill)
{
    if (spill->fd >= 0)
        close(spill->fd);
    g_string_free(spill->newest, TRUE);
    g_free(spill);
}

static int open_scratch(void)
{
    g_autofree char *path = NULL;
    int fd = g_file_open_tmp("ckscope-calls-XXXXXX", &path, NULL);
    if (fd >= 0)
        unlink(path);
    return fd;
}

/* After a failure, these bytes and all later ones stay in memory. */
static void write_newest(struct spill *spill)
{
    GString *newest = spill->newest;
    if (spill->fd < 0)
        spill->fd = open_scratch();
    spill->write_failed =
        spill->fd < 0 || write(spill->fd, newest->str, newest->len) != (ssize_t)newest->len;
    if (spill->write_failed)
        return;
    spill->file_bytes += newest->len;
    g_string_truncate(newest, 0);
}

void spill_move(struct spill *spill, struct spilled *list, GArray *items, guint count)
{
    if (!count)
        return;
    struct block_head head = {list->last_block, count};
    *list = (struct spilled){spill, spill->file_bytes + spill->newest->len, list->count + count};
    g_string_append_len(spill->newest, (const char *)&head, sizeof head);
    g_string_append_len(spill->newest, items->data,
                        (gssize)count * g_array_get_element_size(items));
    g_array_remove_range(items, 0, count);
    if (spill->newest->len > MOST_BYTES_IN_MEMORY && !spill->write_failed)
        write_newest(spill);
}

/* A block lies wholly in the file or wholly in memory. */
static bool read_bytes(struct spill *spill, uint64_t offset, void *bytes, size_t size)
{
    if (offset >= spill->file_bytes) {
        memcpy(bytes, spill->newest->str + (offset - spill->file_bytes), size);
        return true;
    }
    ssize_t got = pread(spill->fd, bytes, size, (off_t)offset);
    if (got != (ssize_t)size)
        spill->read_error = got < 0 ? errno : EIO;
    return got == (ssize_t)size;
}

static GArray *read_list(struct spilled list, size_t item_size)
{
    GArray *items = g_array_set_size(g_array_new(FALSE, FALSE, item_size), list.count);
    struct block_head head = {.previous_block = list.last_block};
    for (uint64_t unread = list.count; unread; unread -= head.count) {
        uint64_t block = head.previous_block;
        if (!read_bytes(list.spill, block, &head, sizeof head) ||
            !read_bytes(list.spill, block + sizeof head,
                        items->data + (unread - head.count) * item_size, head.count * item_size))
            return g_array_set_size(items, 0);
    }
    return items;
}

static GArray *read_calls(struct spilled list)
{
    GArray *calls = read_list(list, sizeof(struct call));
    for (guint i = 0; i < calls->len; i++)
        g_array_index(calls, struct call, i).start_ns -= list.spill->timeline->origin_unix_ns;
    return calls;
}

GArray *operation_calls(const struct operation *operation)
{
    return read_calls(operation->calls);
}

static int longest_first(const void *a, const void *b)
{
    const struct call *left = a, *right = b;
    return ORDER(right->duration_ns, left->duration_ns);
}

/* An operation that was merged from several sides has a sorted block of each. */
GArray *operation_slowest_calls(const struct operation *operation)
{
    GArray *calls = read_calls(operation->slowest_calls);
    g_array_sort(calls, longest_first);
    return calls;
}

GArray *phase_totals(const struct phase *phase)
{
    GArray *totals = read_list(phase->totals, sizeof(struct call_total));
    for (guint i = 0; i < totals->len; i++) {
        struct call_total *total = &g_array_index(totals, struct call_total, i);
        if (total->stack)
            total->stack_start_ns -= phase->totals.spill->timeline->origin_unix_ns;
    }
    return totals;
}

bool spill_check(const struct timeline *timeline, GError **error)
{
    return !timeline->spill->read_error ||
           fail(error, "calls are missing, as a scratch file in %s cannot be read: %s; set TMPDIR",
                g_get_tmp_dir(), g_strerror(timeline->spill->read_error));
}
