/*
 * Each rank holds a read lock on one byte, far beyond the end of libcuda's file, which containers
 * get from the host. That needs no file of our own and no permission, and ends with the process.
 *
 * Each resource and its number have a range of bytes. A rank locks a random byte of the range, and
 * counts the other locks in it.
 */
#include "preload/workers/ranks.h"

#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/own_fd.h"

#define RANGE_BYTES (INT64_C(1) << 24) /* so many that two ranks rarely pick the same */
#define RANKS_MAX 256

static char shared_path[PATH_MAX];
static _Atomic int fd = -1;
static off_t range_starts[RANKS_RESOURCES];

void ranks_use_file(const char *path)
{
    if (!realpath(path, shared_path))
        shared_path[0] = '\0';
}

static struct flock bytes(short type, off_t start, off_t end)
{
    return (struct flock){
        .l_type = type, .l_whence = SEEK_SET, .l_start = start, .l_len = end - start};
}

static void lock_one_byte(enum ranks_resource resource, uint32_t number)
{
    range_starts[resource] = ((off_t)(resource + 1) << 32 | number) * RANGE_BYTES;
    off_t byte = range_starts[resource] + (monotonic_ns() ^ getpid()) % RANGE_BYTES;
    struct flock lock = bytes(F_RDLCK, byte, byte + 1);
    syscall(SYS_fcntl, fd, F_OFD_SETLK, &lock);
}

void ranks_join(uint32_t cpus, uint32_t quota)
{
    fd = own_fd_move_high(own_fd_open(shared_path, O_RDONLY));
    lock_one_byte(RANKS_CPUS, cpus);
    lock_one_byte(RANKS_QUOTA, quota);
}

void ranks_leave(void)
{
    int held = atomic_exchange(&fd, -1);
    if (held >= 0)
        syscall(SYS_close, held);
}

int ranks_fd(void)
{
    return fd;
}

/* The kernel names any one lock of another's within a range; the rest lie on either side of it. */
static void count_others(off_t start, off_t end, unsigned *count)
{
    struct flock lock = bytes(F_WRLCK, start, end);
    if (start >= end || *count >= RANKS_MAX || syscall(SYS_fcntl, fd, F_OFD_GETLK, &lock) != 0 ||
        lock.l_type == F_UNLCK || lock.l_len != 1)
        return;
    ++*count;
    count_others(start, lock.l_start, count);
    count_others(lock.l_start + 1, end, count);
}

unsigned ranks_sharing(enum ranks_resource resource)
{
    unsigned count = 1;
    count_others(range_starts[resource], range_starts[resource] + RANGE_BYTES, &count);
    return count;
}
