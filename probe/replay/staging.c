/*
 * Memory moves in chunks of up to 2 MiB through two alternating pinned buffers; what the host has
 * mapped anyway is copied directly and whole. Chunks are dealt in turn to buffers and to threads.
 */
#include "probe/replay/staging.h"

#include <errno.h>
#include <semaphore.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "probe/replay/device.h"
#include "probe/replay/rm.h"
#include "probe/replay/thread.h"

struct chunk {
    const struct region *region;
    size_t start; /* in the region */
    size_t size;
    size_t index;
    size_t offsets[MAX_BUFFERS]; /* how much of each buffer the chunks before this one fill */
};

struct copier {
    char *pinned[2];
    size_t turn;
    sem_t go;
    sem_t done;
};

static char *buffers[MAX_BUFFERS];
static struct chunk end; /* past the last chunk, so its offsets are the buffers' lengths */
static struct copier copiers[MAX_THREADS];
static enum direction direction;

static void measure(struct chunk *chunk)
{
    size_t left = chunk->region ? chunk->region->size - chunk->start : 0;
    chunk->size = left > PINNED_SIZE && !chunk->region->is_host_mapped ? PINNED_SIZE : left;
}

static struct chunk first_chunk(void)
{
    struct chunk chunk = {.region = device_regions()};
    measure(&chunk);
    return chunk;
}

static void advance(struct chunk *chunk)
{
    chunk->offsets[chunk->index++ % settings.buffers] += chunk->size;
    chunk->start += chunk->size;
    if (chunk->start == chunk->region->size) {
        chunk->region = chunk->region->next;
        chunk->start = 0;
    }
    measure(chunk);
}

static void move_chunk(struct copier *copier, const struct chunk *chunk)
{
    size_t buffer = chunk->index % settings.buffers;
    char *staged = buffers[buffer] + chunk->offsets[buffer];
    char *device = chunk->region->bytes + chunk->start;
    char *near = chunk->region->is_host_mapped ? device : copier->pinned[copier->turn++ % 2];
    if (direction == TO_STAGING) {
        if (near != device)
            device_dma(near, device, chunk->size);
        memcpy(staged, near, chunk->size);
    } else {
        memcpy(near, staged, chunk->size);
        if (near != device)
            device_dma(device, near, chunk->size);
    }
}

static enum place place_of_copy(void)
{
    return direction == TO_STAGING ? PLACE_COPY_OUT : PLACE_COPY_IN;
}

/* Halfway is measured by the bytes of the first buffer. */
static bool is_halfway(const struct chunk *chunk)
{
    size_t middle = end.offsets[0] / 2;
    return chunk->index % settings.buffers == 0 && chunk->offsets[0] <= middle &&
           middle < chunk->offsets[0] + chunk->size;
}

/* The real driver waits for the GPU between two copies, and makes no call while it does. */
static enum cuda_result fault_in_mid_copy(void)
{
    while (settings.hang == place_of_copy())
        pause();
    return rm_fault_at(place_of_copy());
}

/*
 * As in the recordings: in a checkpoint, direct copies overtake the chunk that is still in flight,
 * while a restore reads from the first byte to the last.
 */
static enum cuda_result copy_share(struct copier *copier)
{
    struct chunk in_flight = {0};
    size_t share = copier - copiers;
    for (struct chunk chunk = first_chunk(); chunk.region; advance(&chunk)) {
        enum cuda_result fault = share == 0 && is_halfway(&chunk) ? fault_in_mid_copy() : 0;
        if (fault)
            return fault;
        if (chunk.index % settings.threads != share)
            continue;
        if (direction != TO_STAGING || chunk.region->is_host_mapped) {
            move_chunk(copier, &chunk);
            continue;
        }
        if (in_flight.region)
            move_chunk(copier, &in_flight);
        in_flight = chunk;
    }
    if (in_flight.region)
        move_chunk(copier, &in_flight);
    return CUDA_RESULT_SUCCESS;
}

static void *help_to_copy(void *argument)
{
    struct copier *copier = argument;
    while (TEMP_FAILURE_RETRY(sem_wait(&copier->go)) == 0) {
        copy_share(copier);
        sem_post(&copier->done);
    }
    return NULL;
}

bool staging_start(void)
{
    for (struct copier *copier = copiers + 1; copier < copiers + settings.threads; copier++)
        if (sem_init(&copier->go, 0, 0) || sem_init(&copier->done, 0, 0) ||
            !start_thread("cuda-copy", help_to_copy, copier))
            return false;
    return true;
}

static enum cuda_result copy_on_all_threads(void)
{
    for (uint32_t i = 1; i < settings.threads; i++)
        sem_post(&copiers[i].go);
    enum cuda_result result = copy_share(&copiers[0]);
    for (uint32_t i = 1; i < settings.threads; i++)
        TEMP_FAILURE_RETRY(sem_wait(&copiers[i].done));
    return result;
}

enum cuda_result staging_copy(enum direction to)
{
    if (!device_regions())
        return CUDA_RESULT_SUCCESS;
    direction = to;
    uint32_t mapped = 0, wanted = 2 * settings.threads;
    while (mapped < wanted && (copiers[mapped / 2].pinned[mapped % 2] = rm_map_pinned()))
        mapped++;
    enum cuda_result result = mapped == wanted ? copy_on_all_threads() : CUDA_RESULT_OUT_OF_MEMORY;
    while (mapped--)
        rm_unmap_pinned(copiers[mapped / 2].pinned[mapped % 2]);
    return result;
}

/* Driver 595 leaves a page of its reservation at each end of the buffer. */
static size_t guard_size(void)
{
    return settings.map_fixed ? sysconf(_SC_PAGESIZE) : 0;
}

static char *map_buffer(size_t size)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS;
    char *address = NULL;
    if (rm_should_fail_at(PLACE_STAGING)) {
        address = (char *)(UINT64_C(1) << 62); /* beyond user space, so the answer is ENOMEM */
    } else if (settings.map_fixed) {
        address = mmap(NULL, size + 2 * guard_size(), PROT_NONE, flags, -1, 0);
        if (address == MAP_FAILED)
            return NULL;
        address += guard_size();
    }
    flags |= MAP_POPULATE | (address ? MAP_FIXED : 0);
    address = mmap(address, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    return address == MAP_FAILED ? NULL : address;
}

enum cuda_result staging_map(void)
{
    if (settings.hang == PLACE_STAGING)
        rm_fault_at(PLACE_STAGING);
    for (end = first_chunk(); end.region;)
        advance(&end);
    for (uint32_t i = 0; i < settings.buffers && end.index; i++) {
        buffers[i] = map_buffer(end.offsets[i]);
        if (!buffers[i]) {
            staging_unmap();
            return CUDA_RESULT_OUT_OF_MEMORY;
        }
    }
    return CUDA_RESULT_SUCCESS;
}

void staging_unmap(void)
{
    for (uint32_t i = 0; i < settings.buffers && buffers[i]; i++) {
        munmap(buffers[i] - guard_size(), end.offsets[i] + 2 * guard_size());
        buffers[i] = NULL;
    }
}
