#include "tracepoints/lttng/fds.h"

#include <stdatomic.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/own_fd.h"

#define FD_LIMIT (1 << 20) /* the kernel's default for nr_open */

/* Exported by liblttng-ust-common, whose header for it is not installed. */
int lttng_ust_add_fd_to_tracker(int fd);

static _Atomic uint64_t owned[FD_LIMIT / 64];
static atomic_int highest = -1;

static uint64_t bit_of(int fd)
{
    return UINT64_C(1) << (fd % 64);
}

/* LTTng goes on with the number returned, and holds its own lock around this. */
int lttng_fds_add(int fd)
{
    fd = lttng_ust_add_fd_to_tracker(own_fd_move_high(fd));
    if (fd >= 0 && fd < FD_LIMIT) {
        owned[fd / 64] |= bit_of(fd);
        if (fd > highest)
            highest = fd;
    }
    return fd;
}

int lttng_fds_close(int fd)
{
    if (fd >= 0 && fd < FD_LIMIT)
        owned[fd / 64] &= ~bit_of(fd);
    return (int)syscall(SYS_close, fd);
}

int lttng_fds_next(int first)
{
    for (int fd = first < 0 ? 0 : first; fd <= highest; fd = (fd | 63) + 1) {
        uint64_t from_here = owned[fd / 64] >> (fd % 64);
        if (from_here)
            return fd + __builtin_ctzll(from_here);
    }
    return -1;
}
