/* The file has no name and no other reader, so it holds the structs as they are, with pointers. */
#include "analysis/timeline/spill.h"

#include <errno.h>
#include <unistd.h>

#include "analysis/timeline/origin.h"
#include "common/units.h"

#define MOST_BYTES_IN_MEMORY (4 * MIB)

struct spill {
    int fd;
    uint64_t bytes_in_memory;
    uint64_t file_bytes;
    const struct operation *fetched;
    int read_error;
};

struct spill *spill_new(void)
{
    return g_memdup2(&(struct spill){.fd = -1}, sizeof(struct spill));
}

void spill_free(struct spill *spill)
{
    if (spill->fd >= 0)
        close(spill->fd);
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

static void put_away(struct spill *spill, GArray *array, struct spilled *place)
{
    size_t size = (size_t)array->len * g_array_get_element_size(array);
    if (spill->bytes_in_memory <= MOST_BYTES_IN_MEMORY) {
        spill->bytes_in_memory += size;
        if (spill->bytes_in_memory > MOST_BYTES_IN_MEMORY)
            spill->fd = open_scratch();
    }
    if (spill->fd < 0 || !size ||
        pwrite(spill->fd, array->data, size, (off_t)spill->file_bytes) != (ssize_t)size)
        return;
    *place = (struct spilled){spill->file_bytes, array->len};
    spill->file_bytes += size;
    array_release(array);
}

static struct phase *phase_at(const struct operation *operation, guint index)
{
    return &g_array_index(operation->phases, struct phase, index);
}

void spill_totals(struct timeline *timeline, struct operation *operation)
{
    for (guint i = 0; i < operation->phases->len; i++) {
        struct phase *phase = phase_at(operation, i);
        put_away(timeline->spill, phase->totals, &phase->spilled_totals);
    }
    put_away(timeline->spill, operation->slowest_calls, &operation->spilled_slowest);
}

void spill_calls(struct timeline *timeline, struct operation *operation)
{
    put_away(timeline->spill, operation->calls, &operation->spilled_calls);
}

/* False if the array was never put away, or stays empty. */
static bool bring_back(struct spill *spill, GArray *array, struct spilled place)
{
    if (!place.count)
        return false;
    size_t size = (size_t)place.count * g_array_get_element_size(array);
    g_array_set_size(array, place.count);
    ssize_t got = pread(spill->fd, array->data, size, (off_t)place.offset);
    if (got == (ssize_t)size)
        return true;
    spill->read_error = got < 0 ? errno : EIO;
    array_release(array);
    return false;
}

static void release_fetched(const struct operation *operation)
{
    if (operation->spilled_calls.count)
        array_release(operation->calls);
    if (operation->spilled_slowest.count)
        array_release(operation->slowest_calls);
    for (guint i = 0; i < operation->phases->len; i++)
        if (phase_at(operation, i)->spilled_totals.count)
            array_release(phase_at(operation, i)->totals);
}

void spill_fetch(const struct timeline *timeline, const struct operation *operation)
{
    struct spill *spill = timeline->spill;
    if (spill->fetched)
        release_fetched(spill->fetched);
    spill->fetched = operation;

    /* They were put away in Unix time. */
    if (bring_back(spill, operation->calls, operation->spilled_calls))
        move_calls_by(operation->calls, timeline->origin_unix_ns);
    if (bring_back(spill, operation->slowest_calls, operation->spilled_slowest))
        move_calls_by(operation->slowest_calls, timeline->origin_unix_ns);
    for (guint i = 0; i < operation->phases->len; i++) {
        struct phase *phase = phase_at(operation, i);
        if (bring_back(spill, phase->totals, phase->spilled_totals))
            move_totals_by(phase->totals, timeline->origin_unix_ns);
    }
}

bool spill_check(const struct timeline *timeline, GError **error)
{
    return !timeline->spill->read_error ||
           fail(error, "calls are missing, as a scratch file in %s cannot be read: %s; set TMPDIR",
                g_get_tmp_dir(), g_strerror(timeline->spill->read_error));
}
