#include "common/own_fd.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Above the numbers that shells and servers pick for dup2(), and below the usual limit of 1024. */
#define OUT_OF_THE_WAY 512

int own_fd_open(const char *path, int flags)
{
    return own_fd_create(path, flags, 0666);
}

int own_fd_create(const char *path, int flags, mode_t mode)
{
    int fd = (int)syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, mode);
    if (fd < 0 || fd > STDERR_FILENO)
        return fd;
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    syscall(SYS_close, fd);
    return moved;
}

int own_fd_move_high(int fd)
{
    int moved = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, OUT_OF_THE_WAY);
    if (moved < 0)
        return fd;
    syscall(SYS_close, fd);
    return moved;
}

void own_fd_prepare_high(void)
{
    int fd = own_fd_move_high(own_fd_open("/", O_PATH));
    if (fd >= 0)
        syscall(SYS_close, fd);
}
