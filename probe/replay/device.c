#include "probe/replay/device.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/units.h"
#include "probe/replay/settings.h"

#define DOORBELL_PAGES 20

static _Atomic pid_t owner;
static _Atomic enum cuda_process_state state;
static atomic_int calls_inside;

/* The lock orders API calls among themselves. The target's thread reads only an idle device. */
static pthread_mutex_t regions_lock = PTHREAD_MUTEX_INITIALIZER;
static struct region *regions;
static struct region **allocations;
static struct region *attached;
static atomic_int retains[MAX_DEVICES];
static size_t used_bytes;
static int usage_fd = -1;

static void show_usage(size_t bytes)
{
    lseek(usage_fd, bytes, SEEK_SET);
}

void device_dma(void *to, const void *from, size_t size)
{
    memmove(to, from, size);
}

/* Device memory is no mapping of the real libcuda's, so it does not go through the imports. */
static void *map_unseen(size_t size)
{
    long address = syscall(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0L);
    if (address == -1)
        return NULL;
    /* Keeps the cost of pretending to be a GPU small beside the cost of the staging buffer. */
    madvise((void *)address, size, MADV_HUGEPAGE);
    return (void *)address;
}

static struct region *insert_region(struct region **before, struct region like)
{
    struct region *region = malloc(sizeof *region);
    like.bytes = region ? map_unseen(like.size) : NULL;
    if (!like.bytes) {
        free(region);
        return NULL;
    }
    like.next = *before;
    *region = like;
    *before = region;
    used_bytes += like.size;
    show_usage(used_bytes);
    return region;
}

static bool prepend_context(size_t size, bool is_host_mapped)
{
    return insert_region(&regions, (struct region){.size = size, .is_host_mapped = is_host_mapped});
}

/*
 * The regions have the sizes of a real context's, listed last to first; allocations go in the
 * middle.
 */
static bool create_context(void)
{
    for (int i = 0; i < DOORBELL_PAGES; i++)
        if (!prepend_context(4 * KIB, true))
            return false;
    if (!prepend_context(2 * MIB, true) || !prepend_context(6202384, true) ||
        !prepend_context(813184, false) || !prepend_context(settings.context_size, false))
        return false;
    allocations = &regions->next;
    return prepend_context(4 * MIB + 128 * KIB, false);
}

bool device_create(void)
{
    char name[64];
    snprintf(name, sizeof name, USAGE_FILE_FORMAT, getpid(), settings.device_size);
    usage_fd = memfd_create(name, MFD_CLOEXEC);
    if (settings.context_size && !create_context())
        return false;
    owner = getpid();
    return true;
}

bool device_exists(void)
{
    return owner == getpid();
}

enum cuda_process_state device_state(void)
{
    return state;
}

void device_set_state(enum cuda_process_state next)
{
    state = next;
}

bool device_is_idle(void)
{
    return calls_inside == 0;
}

enum cuda_result device_enter(void)
{
    if (!device_exists() || !regions)
        return CUDA_RESULT_NOT_INITIALIZED;
    for (calls_inside++; state != CUDA_STATE_RUNNING; calls_inside++) {
        calls_inside--;
        while (state != CUDA_STATE_RUNNING)
            usleep(1000);
    }
    pthread_mutex_lock(&regions_lock);
    return CUDA_RESULT_SUCCESS;
}

enum cuda_result device_leave(enum cuda_result result)
{
    pthread_mutex_unlock(&regions_lock);
    calls_inside--;
    return result;
}

size_t device_free_bytes(void)
{
    return used_bytes < settings.device_size ? settings.device_size - used_bytes : 0;
}

void *device_allocate(size_t size)
{
    if (size > device_free_bytes())
        return NULL;
    struct region *region =
        insert_region(allocations, (struct region){.size = size, .is_allocation = true});
    return region ? region->bytes : NULL;
}

bool device_free(void *bytes)
{
    for (struct region **link = allocations; (*link)->is_allocation; link = &(*link)->next) {
        struct region *region = *link;
        if (region->bytes != bytes)
            continue;
        *link = region->next;
        used_bytes -= region->size;
        show_usage(used_bytes);
        syscall(SYS_munmap, region->bytes, region->size);
        free(region);
        return true;
    }
    return false;
}

static bool any_holds(const struct region *list, const void *bytes, size_t size)
{
    for (const struct region *region = list; region; region = region->next) {
        size_t offset = (uintptr_t)bytes - (uintptr_t)region->bytes;
        if (offset <= region->size && size <= region->size - offset)
            return true;
    }
    return false;
}

bool device_holds(const void *bytes, size_t size)
{
    return any_holds(regions, bytes, size) || any_holds(attached, bytes, size);
}

void device_retain_context(int device, int change)
{
    retains[device] += change;
}

bool device_contexts_are_retained(void)
{
    for (uint32_t device = 0; device < settings.devices; device++)
        if (retains[device] <= 0)
            return false;
    return true;
}

void device_attach(struct region *foreign)
{
    pthread_mutex_lock(&regions_lock);
    foreign->next = attached;
    attached = foreign;
    pthread_mutex_unlock(&regions_lock);
}

void device_detach(const struct region *foreign)
{
    pthread_mutex_lock(&regions_lock);
    struct region **link = &attached;
    while (*link != foreign)
        link = &(*link)->next;
    *link = foreign->next;
    pthread_mutex_unlock(&regions_lock);
}

struct globals *device_globals(void)
{
    return (struct globals *)regions->bytes;
}

const struct region *device_regions(void)
{
    return regions;
}

void device_discard_memory(void)
{
    show_usage(0);
    for (const struct region *region = regions; region; region = region->next) {
        madvise(region->bytes, region->size, MADV_DONTNEED);
        mprotect(region->bytes, region->size, PROT_NONE);
    }
}

void device_provide_memory(void)
{
    show_usage(used_bytes);
    for (const struct region *region = regions; region; region = region->next)
        mprotect(region->bytes, region->size, PROT_READ | PROT_WRITE);
}
