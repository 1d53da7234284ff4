#include "tracepoints/lttng/daemon_clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/sysfile.h"
#include "common/units.h"

static _Atomic int64_t shift_ns;

/* From the line "monotonic SECONDS NANOSECONDS". 0 for a process that we cannot see. */
static int64_t namespace_offset_ns(const char *process)
{
    char offsets[128];
    sysfile_read(offsets, sizeof offsets, "/proc/%s/timens_offsets", process);
    char *at = strstr(offsets, "monotonic");
    if (!at)
        return 0;
    int64_t seconds = strtoll(at + strlen("monotonic"), &at, 10);
    return seconds * NS_PER_S + strtoll(at, NULL, 10);
}

int lttng_clock_connect(int fd, const struct sockaddr *address, socklen_t length)
{
    if (connect(fd, address, length) != 0)
        return -1;
    struct ucred daemon = {0};
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &daemon, &(socklen_t){sizeof daemon});
    char pid[16];
    snprintf(pid, sizeof pid, "%d", daemon.pid);
    shift_ns = namespace_offset_ns(pid) - namespace_offset_ns("self");
    return 0;
}

int lttng_clock_gettime(clockid_t clock, struct timespec *now)
{
    int result = clock_gettime(clock, now);
    if (result == 0 && clock == CLOCK_MONOTONIC && shift_ns) {
        int64_t ns = now->tv_sec * NS_PER_S + now->tv_nsec + shift_ns;
        *now = (struct timespec){ns / NS_PER_S, ns % NS_PER_S};
    }
    return result;
}
