#include "tracepoints/room.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>

#include "common/host.h"
#include "common/sysfile.h"
#include "common/units.h"

/* The driver opens pipes for each caller, and some twenty device files for a card. */
#define FDS_FOR_DRIVER 32

/* Its two threads' stacks and malloc arenas, and the largest buffers that `record` makes. */
#define LTTNG_ADDRESS_SPACE GIB

bool room_for_fds(int count)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur > INT_MAX)
        return true;
    int wanted = count + FDS_FOR_DRIVER;
    for (int fd = (int)limit.rlim_cur - 1; fd >= 0 && wanted > 0; fd--)
        wanted -= fcntl(fd, F_GETFD) < 0;
    return wanted == 0;
}

static bool allows(int resource, uint64_t bytes)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) != 0 || limit.rlim_cur >= bytes;
}

/*
 * The size of the next staging buffer is not known yet. Device memory has addresses in the process,
 * so the process's present size is taken as its bound.
 */
bool room_for_lttng_memory(void)
{
    char statm[128];
    sysfile_read(statm, sizeof statm, "/proc/self/statm");
    int64_t pages = sysfile_number(statm);
    uint64_t needed =
        pages > 0 ? 2 * pages * host_page_size() + LTTNG_ADDRESS_SPACE : RLIM_INFINITY;
    return allows(RLIMIT_AS, needed) && allows(RLIMIT_DATA, needed);
}
