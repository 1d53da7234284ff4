#include "control/server/process_end.h"

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/clock.h"

bool sleep_until_end(pid_t pid, int fd, int64_t deadline_ns)
{
    int process = (int)syscall(SYS_pidfd_open, pid, 0);
    int64_t left_ns = deadline_ns - monotonic_ns();
    /* gVisor and Linux before 5.3 have no pidfds, and there the caller's loop becomes a poll. */
    if (process < 0 && left_ns > NS_PER_MS)
        left_ns = NS_PER_MS;
    if (left_ns < 0)
        left_ns = 0;

    struct pollfd sources[] = {{.fd = process, .events = POLLIN}, {.fd = fd, .events = POLLIN}};
    ppoll(sources, 2, &(struct timespec){left_ns / NS_PER_S, left_ns % NS_PER_S}, NULL);
    if (process >= 0)
        close(process);
    return sources[1].revents;
}
