#include "control/job/trace_output.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_same_folder(const struct stat *folder, const char *path)
{
    struct stat other;
    return path && stat(path, &other) == 0 && other.st_dev == folder->st_dev &&
           other.st_ino == folder->st_ino;
}

static bool is_empty(int folder)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", folder);
    g_autoptr(GDir) entries = g_dir_open(path, 0, NULL);
    return entries && !g_dir_read_name(entries);
}

/*
 * Returns whether the new folder was shared. The parent's owner may have put another folder at
 * `path` by now, so this works on an fd, and gives away only a folder that is empty.
 */
static bool take_after_parent(const char *path, const char *spool, bool is_in_shared_folder)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return false;
    struct stat folder, parent;
    bool is_shared =
        fstat(fd, &folder) == 0 && folder.st_uid == 0 && !(folder.st_mode & S_IROTH) &&
        is_empty(fd) && fstatat(fd, "..", &parent, 0) == 0 &&
        (parent.st_mode & S_IWOTH ? is_in_shared_folder || is_same_folder(&parent, spool)
                                  : parent.st_uid != 0 || parent.st_mode & S_IWGRP) &&
        fchmod(fd, parent.st_mode & ALLPERMS) == 0 && fchown(fd, parent.st_uid, parent.st_gid) == 0;
    close(fd);
    return is_shared;
}

bool trace_output_make(const char *path, const char *spool)
{
    bool is_shared = false;
    const char *end = path;
    do {
        end = strchrnul(end + strspn(end, "/"), '/');
        g_autofree char *folder = g_strndup(path, end - path);
        if (mkdir(folder, ACCESSPERMS) == 0)
            is_shared = take_after_parent(folder, spool, is_shared);
        else if (errno != EEXIST)
            return false;
    } while (*end);
    errno = ENOTDIR;
    return g_file_test(path, G_FILE_TEST_IS_DIR);
}
