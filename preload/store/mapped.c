/*
 * A file on tmpfs, mapped for one operation. Touching such a mapping raises SIGBUS where the file
 * system is full or the file has been cut. So a segment is used only after MADV_POPULATE_* has
 * brought its pages, which fails with an error instead, and a lease keeps others from cutting it.
 */
#include <errno.h>
#include <string.h>
#include <sys/resource.h>

#include "common/madvise.h"
#include "preload/backing/pages.h"
#include "preload/store/block.h"
#include "preload/store/buffer.h"
#include "preload/store/io.h"
#include "preload/workers/backoff.h"
#include "preload/workers/raw_syscall.h"
#include "preload/workers/workers.h"

#define UNMAPPING_STEP (64 * MIB)
#define SPARE_SIZE (ACCESS_WINDOW * STORE_SEGMENT)

enum pages_state {
    PAGES_ABSENT,
    PAGES_COMING,
    PAGES_PRESENT,
    PAGES_REFUSED, /* or, in a restore, not wanted */
};

static long advise(char *start, size_t size, int advice)
{
    return raw_syscall(SYS_madvise, (long)start, size, advice, 0);
}

static long faults_of_this_thread(void)
{
    struct rusage usage = {0};
    raw_syscall(SYS_getrusage, RUSAGE_THREAD, (long)&usage, 0, 0);
    return usage.ru_minflt;
}

static bool is_resident(const char *page)
{
    unsigned char flags = 0;
    raw_syscall(SYS_mincore, (long)page, 1, (long)&flags, 0);
    return flags & 1;
}

/*
 * A plain tmpfs gives small pages, which are six times slower to fill. MADV_COLLAPSE makes a huge
 * one there too, out of a range that has at least one page. That page is not mapped first, since
 * unmapping it again would interrupt every other CPU of the process.
 */
static void ask_for_huge_page(const struct stored_buffer *buffer, size_t offset)
{
    char *start = buffer->mapped.data + offset;
    size_t page = host_page_size();
    if (largest_huge_page(page) != STORE_SEGMENT ||
        store_allocate(&buffer->file, buffer->layout.data_offset + offset, page) != 0 ||
        is_resident(start + STORE_SEGMENT - page))
        return;
    for (int tries = 0; tries < COLLAPSE_TRIES; tries++)
        if (advise(start, STORE_SEGMENT, MADV_COLLAPSE) != -EAGAIN)
            return;
}

static bool populate(struct stored_buffer *buffer, size_t offset)
{
    struct mapped_access *mapped = &buffer->mapped;
    int advice = buffer->open.is_writing ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;
    if (buffer->open.is_writing)
        ask_for_huge_page(buffer, offset);

    long faults_before = faults_of_this_thread();
    for (int tries = 1; advise(mapped->data + offset, STORE_SEGMENT, advice) != 0; tries++)
        if (tries == STORE_READ_TRIES)
            return false;
    bool is_huge = faults_of_this_thread() - faults_before <= 1;
    *(is_huge ? &mapped->huge_bytes : &mapped->small_bytes) += STORE_SEGMENT;
    return true;
}

static void fault_in(void *context, size_t offset, size_t size)
{
    (void)size;
    struct stored_buffer *buffer = context;
    _Atomic uint8_t *state = &buffer->mapped.pages[offset / STORE_SEGMENT];
    uint8_t absent = PAGES_ABSENT;
    if (*state == absent && atomic_compare_exchange_strong(state, &absent, PAGES_COMING))
        *state = populate(buffer, offset) ? PAGES_PRESENT : PAGES_REFUSED;
}

static size_t data_size(const struct stored_buffer *buffer)
{
    return buffer->layout.segments * STORE_SEGMENT;
}

/* The data, the spare segments, and the segments' states. */
static size_t mapping_size(const struct stored_buffer *buffer)
{
    return data_size(buffer) + SPARE_SIZE + buffer->layout.segments;
}

/*
 * Maps the file without access and unlocks it first: after mlockall, mmap itself would fault in the
 * whole file, in small pages.
 */
static int map_file(struct stored_buffer *buffer, char *data)
{
    size_t size = data_size(buffer);
    int protection = buffer->open.is_writing ? PROT_READ | PROT_WRITE : PROT_READ;
    if (mmap(data, size, PROT_NONE, MAP_SHARED | MAP_FIXED, buffer->file.fd,
             buffer->layout.data_offset) == MAP_FAILED)
        return errno;
    munlock(data, size);
    pages_pass_to_children(data, mapping_size(buffer), false);
    pages_make_huge(data, size);
    pages_prefer_node(data, size, buffer->context->node);
    return mprotect(data, size, protection) == 0 &&
                   mprotect(data + size, mapping_size(buffer) - size, PROT_READ | PROT_WRITE) == 0
               ? 0
               : errno;
}

static int start(struct stored_buffer *buffer)
{
    struct mapped_access *mapped = &buffer->mapped;
    int error = -advise(NULL, 0, MADV_POPULATE_READ); /* whether the kernel knows it */
    if (error || (error = store_file_lease(&buffer->file, buffer->open.is_writing)))
        return error;
    mapped->data = pages_reserve(NULL, mapping_size(buffer));
    if (!mapped->data)
        return errno;
    if ((error = map_file(buffer, mapped->data))) {
        munmap(mapped->data, mapping_size(buffer));
        return error;
    }

    mapped->spare = mapped->data + data_size(buffer);
    mapped->pages = (_Atomic uint8_t *)(mapped->spare + SPARE_SIZE);
    mapped->huge_bytes = mapped->small_bytes = 0;
    prefault_init(&mapped->prefault, data_size(buffer), fault_in, buffer);
    if (!buffer->open.is_writing) {
        /* Even reading a hole would give it a page. */
        for (size_t segment = 0; segment < buffer->layout.segments; segment++)
            if (!stored_is_in_file(buffer, segment))
                mapped->pages[segment] = PAGES_REFUSED;
        prefault_all_from(&mapped->prefault, 0);
    }
    mapped->takes_help = true;
    return 0;
}

/*
 * For a segment whose pages were refused. A sparse copy of a file has holes within its segments,
 * and on a full tmpfs a hole can be read but not mapped.
 */
static char *read_into_spare(struct stored_buffer *buffer, size_t segment)
{
    char *spare = buffer->mapped.spare + segment % ACCESS_WINDOW * STORE_SEGMENT;
    buffer->open.facts.error =
        store_read(&buffer->file, spare, stored_segment_offset(buffer, segment), STORE_SEGMENT);
    return buffer->open.facts.error ? NULL : spare;
}

static char *get(struct stored_buffer *buffer, size_t segment)
{
    struct mapped_access *mapped = &buffer->mapped;
    size_t offset = segment * STORE_SEGMENT;
    /* Only a little ahead, since what follows may be zeros, which are to take no space. */
    if (buffer->open.is_writing && !buffer->problem)
        prefault_keep_ahead(&mapped->prefault, offset, STORE_SEGMENT, workers_threads());
    fault_in(buffer, offset, STORE_SEGMENT);
    for (struct backoff backoff = {0}; mapped->pages[segment] == PAGES_COMING;)
        backoff_wait(&backoff);
    if (mapped->pages[segment] == PAGES_PRESENT)
        return mapped->data + offset;
    if (!buffer->open.is_writing)
        return read_into_spare(buffer, segment);
    buffer->open.facts.error = ENOSPC;
    return NULL;
}

bool mapped_do_idle_task(struct mapped_access *mapped, unsigned worker)
{
    if (!mapped->takes_help || !prefault_wants(&mapped->prefault, worker))
        return false;
    mapped->helpers++;
    if (mapped->takes_help)
        prefault_step(&mapped->prefault);
    mapped->helpers--;
    return true;
}

static void dismiss_helpers(struct mapped_access *mapped)
{
    mapped->takes_help = false;
    for (struct backoff backoff = {0}; mapped->helpers;)
        backoff_wait(&backoff);
}

static void filled(struct stored_buffer *buffer, size_t segment)
{
    (void)buffer, (void)segment;
}

/* Blocks of a reused file that are zeros now. A hole would split the segment's huge page. */
static void wipe_old_blocks(struct stored_buffer *buffer, size_t segment)
{
    const struct store_hash *now = hashes_of(buffer->open.head, segment);
    const struct store_hash *old = hashes_of(buffer->open.old_head, segment);
    char *bytes = buffer->mapped.data + segment * STORE_SEGMENT;
    for (size_t block = 0; block < STORE_BLOCKS_PER_SEGMENT; block++)
        if (block_is_zero(now[block]) && !block_is_zero(old[block]))
            memset(bytes + block * STORE_BLOCK, 0, STORE_BLOCK);
}

/* Counts the blocks that were written: writing one has cleared its hash in the old index. */
static void flush(struct stored_buffer *buffer)
{
    dismiss_helpers(&buffer->mapped);
    const struct store_hash *now = buffer->open.head->index, *old = buffer->open.old_head->index;
    for (size_t block = 0; block < data_size(buffer) / STORE_BLOCK; block++)
        if (!block_is_zero(now[block]) && !store_hash_equal(now[block], old[block]))
            buffer->open.facts.written_bytes += STORE_BLOCK;
    for (size_t segment = 0; segment < buffer->layout.segments; segment++)
        if (buffer->open.facts.reused && stored_is_in_file(buffer, segment))
            wipe_old_blocks(buffer, segment);
}

static void drop_page_tables(void *context, size_t step)
{
    struct stored_buffer *buffer = context;
    size_t offset = step * UNMAPPING_STEP;
    advise(buffer->mapped.data + offset, at_most(UNMAPPING_STEP, data_size(buffer) - offset),
           MADV_DONTNEED);
}

static void stop(struct stored_buffer *buffer)
{
    struct mapped_access *mapped = &buffer->mapped;
    dismiss_helpers(mapped);
    if (mapped->small_bytes > UNMAPPING_STEP) {
        workers_adjust();
        pool_run(drop_page_tables, buffer,
                 round_up(data_size(buffer), UNMAPPING_STEP) / UNMAPPING_STEP);
    }
    munmap(mapped->data, mapping_size(buffer));
    buffer->open.facts.huge_bytes = at_most(mapped->huge_bytes, buffer->length);
}

const struct access mapped_access = {
    .is_in_place = true,
    .start = start,
    .get = get,
    .filled = filled,
    .flush = flush,
    .stop = stop,
};
