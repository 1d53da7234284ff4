/* Preloaded into a command, it refuses what an NFS mount may refuse without harm. */
#include <errno.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

int fchown(int fd, uid_t owner, gid_t group)
{
    (void)fd, (void)owner, (void)group;
    errno = EPERM;
    return -1;
}

int fsync(int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISDIR(status.st_mode))
        return syscall(SYS_fsync, fd);
    errno = EINVAL;
    return -1;
}
