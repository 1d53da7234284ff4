#include "control/snapshot/read_ahead.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <unistd.h>

#include "common/host.h"
#include "common/store/format.h"
#include "control/files/parallel.h"
#include "control/files/room.h"

/* Beyond a half of the free memory, the cache would drop bytes before their use. */
#define PART_OF_FREE_MEMORY 2
#define MOST_OF_GPUS (4 * GIB)

/* The kernel cuts a longer request to the disk's own read-ahead, which is no less than this. */
#define STEP (128 * KIB)

struct piece {
    const char *path;
    uint64_t offset; /* of one segment */
};

struct read_ahead {
    const struct saved *saved;
    GArray *pieces; /* struct piece, in the order of need */
    atomic_bool is_stopping;
    GThread *thread;
};

/* Returns how much of `allowance` is left. Holes are passed over. */
static uint64_t add_pieces(struct read_ahead *ahead, const char *path, uint64_t allowance)
{
    int fd = openat(ahead->saved->fd, path, O_RDONLY | O_CLOEXEC);
    for (off_t at = 0; allowance >= STORE_SEGMENT && (at = lseek(fd, at, SEEK_DATA)) >= 0;
         allowance -= STORE_SEGMENT) {
        struct piece piece = {path, at - at % STORE_SEGMENT};
        g_array_append_val(ahead->pieces, piece);
        at = piece.offset + STORE_SEGMENT;
    }
    close(fd);
    return allowance;
}

/* Waiting for the last byte keeps the disk's queue short, so that a stop takes effect at once. */
static void read_piece(size_t number, void *buffer, void *data)
{
    struct read_ahead *ahead = data;
    const struct piece *piece = &g_array_index(ahead->pieces, struct piece, number);
    if (ahead->is_stopping)
        return;
    int fd = openat(ahead->saved->fd, piece->path, O_RDONLY | O_CLOEXEC);
    for (uint64_t at = 0; at < STORE_SEGMENT; at += STEP)
        posix_fadvise(fd, piece->offset + at, STEP, POSIX_FADV_WILLNEED);
    (void)!pread(fd, buffer, 1, piece->offset + STORE_SEGMENT - 1);
    close(fd);
}

static void *read_all(void *data)
{
    struct read_ahead *ahead = data;
    const struct manifest *manifest = ahead->saved->manifest;
    uint64_t below_limit = process_memory_below_limit(0); /* all ones if there is none */
    uint64_t allowance =
        at_most(MAX(host_memory_available(), 0), below_limit) / PART_OF_FREE_MEMORY;
    unsigned gpu_files = 0;
    FOR_EACH (struct snapshot_part, part, manifest->contents) {
        gpu_files += part_has_gpu_memory(part);
        if (part_has_pages(part) || part_has_host_memory(part))
            allowance = add_pieces(ahead, part->path, allowance);
    }
    FOR_EACH (struct snapshot_part, part, manifest->contents)
        if (part_has_gpu_memory(part))
            add_pieces(ahead, part->path, at_most(allowance, MOST_OF_GPUS) / MAX(gpu_files, 1));
    parallel_run(ahead->pieces->len, read_piece, ahead);
    return NULL;
}

struct read_ahead *read_ahead_start(const struct saved *saved)
{
    if (folder_is_in_memory(saved->held))
        return NULL;
    struct read_ahead *ahead = g_new0(struct read_ahead, 1);
    ahead->saved = saved;
    ahead->pieces = g_array_new(FALSE, FALSE, sizeof(struct piece));
    ahead->thread = g_thread_new("read-ahead", read_all, ahead);
    return ahead;
}

void read_ahead_stop(struct read_ahead *ahead)
{
    if (!ahead)
        return;
    ahead->is_stopping = true;
    g_thread_join(ahead->thread);
    g_array_unref(ahead->pieces);
    g_free(ahead);
}
