#include "preload/store/io.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "preload/workers/raw_syscall.h"

#define PAUSE_BEFORE_RETRY_NS (20 * NS_PER_MS)

/* A file system may accept O_DIRECT and refuse our alignment. The header, going first, shows it. */
static bool give_up_direct(struct store_file *file)
{
    return atomic_exchange(&file->is_direct, false) &&
           raw_syscall(SYS_fcntl, file->fd, F_SETFL, 0, 0) == 0;
}

static int move_all(long call, struct store_file *file, uintptr_t memory, uint64_t offset,
                    size_t size)
{
    for (size_t done = 0; done < size;) {
        long moved = raw_syscall(call, file->fd, memory + done, size - done, offset + done);
        if (moved > 0)
            done += moved;
        else if (moved == 0)
            return ENODATA;
        else if (moved != -EINTR && !(moved == -EINVAL && offset == 0 && give_up_direct(file)))
            return -moved;
    }
    return 0;
}

int store_read(struct store_file *file, void *into, uint64_t offset, size_t size)
{
    static const struct timespec pause = {.tv_nsec = PAUSE_BEFORE_RETRY_NS};
    for (int tries = 1;; tries++) {
        int error = move_all(SYS_pread64, file, (uintptr_t)into, offset, size);
        if (!error || tries == STORE_READ_TRIES)
            return error;
        raw_syscall(SYS_nanosleep, (long)&pause, 0, 0, 0);
    }
}

int store_write(struct store_file *file, const void *from, uint64_t offset, size_t size)
{
    int error = move_all(SYS_pwrite64, file, (uintptr_t)from, offset, size);
    if (error || file->is_direct)
        return error;
    error = -raw_syscall(SYS_fdatasync, file->fd, 0, 0, 0);
    raw_syscall(SYS_fadvise64, file->fd, offset, size, POSIX_FADV_DONTNEED);
    return error;
}

void store_use_cache(const struct store_file *file, bool wanted)
{
    raw_syscall(SYS_fcntl, file->fd, F_SETFL, wanted ? 0 : O_DIRECT, 0);
}

bool store_is_cached(const struct store_file *file, uint64_t offset)
{
    char byte;
    struct iovec one = {&byte, 1};
    return syscall(SYS_preadv2, file->fd, &one, 1, offset, 0, RWF_NOWAIT) == 1;
}

bool store_is_arriving(const struct store_file *file)
{
    struct flock all = {.l_type = F_RDLCK};
    return raw_syscall(SYS_fcntl, file->fd, F_OFD_GETLK, (long)&all, 0) == 0 &&
           all.l_type != F_UNLCK;
}

void store_await_arrival(const struct store_file *file, uint64_t offset, size_t size)
{
    struct flock range = {.l_type = F_RDLCK, .l_start = (off_t)offset, .l_len = (off_t)size};
    while (raw_syscall(SYS_fcntl, file->fd, F_OFD_SETLKW, (long)&range, 0) == -EINTR)
        continue;
    range.l_type = F_UNLCK;
    raw_syscall(SYS_fcntl, file->fd, F_OFD_SETLK, (long)&range, 0);
}

int store_allocate(const struct store_file *file, uint64_t offset, uint64_t size)
{
    int error;
    do
        error = -raw_syscall(SYS_fallocate, file->fd, 0, offset, size);
    while (error == EINTR);
    return error == EOPNOTSUPP ? 0 : error;
}

int store_punch(const struct store_file *file, uint64_t offset, uint64_t size)
{
    return -raw_syscall(SYS_fallocate, file->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset,
                        size);
}
