#include "tracepoints/spool_access.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/own_fd.h"
#include "common/sysfile.h"

#define STATUS_SIZE 4096

/* A service's filter may end the process for a chown, as systemd's "~@privileged" does. */
static bool may_have_seccomp_filter(void)
{
    char status[STATUS_SIZE];
    sysfile_read(status, sizeof status, "/proc/self/status");
    return sysfile_field(status, "Seccomp:") != 0;
}

/* The path may lead elsewhere by now, and the owner of that folder has no claim to the file. */
static bool stat_folder_of(const char *path, const struct stat *file, struct stat *folder)
{
    const char *name = strrchr(path, '/') + 1;
    char folder_path[PATH_MAX];
    snprintf(folder_path, sizeof folder_path, "%.*s", (int)(name - path), path);
    int fd = own_fd_open(folder_path, O_PATH | O_DIRECTORY);
    if (fd < 0)
        return false;
    struct stat entry;
    bool holds_file =
        fstat(fd, folder) == 0 && fstatat(fd, name, &entry, AT_SYMLINK_NOFOLLOW) == 0 &&
        entry.st_dev == file->st_dev && entry.st_ino == file->st_ino && entry.st_nlink == 1;
    syscall(SYS_close, fd);
    return holds_file;
}

void spool_access_grant(int fd, const char *path, bool is_preloaded)
{
    struct stat file, folder;
    if (fstat(fd, &file) != 0 || file.st_uid != 0 || (file.st_mode & S_IROTH) ||
        (is_preloaded && may_have_seccomp_filter()) || !stat_folder_of(path, &file, &folder))
        return;
    bool for_group = folder.st_mode & S_IWGRP;
    bool for_all = (folder.st_mode & S_IWOTH) && !is_preloaded;
    if (for_group || for_all)
        fchmod(fd, (file.st_mode & ACCESSPERMS) | S_IRGRP | (for_all ? S_IROTH : 0));
    if (for_group || folder.st_uid != 0)
        (void)!fchown(fd, folder.st_uid, for_group ? folder.st_gid : file.st_gid);
}
