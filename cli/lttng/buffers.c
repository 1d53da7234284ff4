#include "cli/lttng/buffers.h"

#include <glib.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/host.h"
#include "common/units.h"

/*
 * The largest buffers hold a burst of a million events, and the smallest 0.4 s of boosted copying.
 */
#define LARGEST (4 * MIB)
#define SMALLEST (128 * KIB)
#define MOST_IN_ALL (512 * MIB)

struct buffer_space buffer_space_here(void)
{
    struct statvfs shm = {0};
    statvfs("/dev/shm", &shm);
    return (struct buffer_space){
        .shared_memory = (int64_t)(shm.f_bavail * shm.f_frsize),
        .memory_limit = cgroup_memory(0).smallest_limit,
        .cpus = sysconf(_SC_NPROCESSORS_CONF),
    };
}

uint64_t buffer_size(struct buffer_space space)
{
    /* The server needs /dev/shm too (NCCL does), and needs its memory for the checkpoint. */
    uint64_t allowed = space.shared_memory / 2;
    if (space.memory_limit >= 0)
        allowed = MIN(allowed, (uint64_t)space.memory_limit / 16);

    for (uint64_t size = LARGEST; size >= SMALLEST; size /= 2) {
        uint64_t total = size * BUFFERS_PER_CPU * space.cpus;
        if (total <= allowed && (total <= MOST_IN_ALL || size == SMALLEST))
            return size;
    }
    return 0;
}
