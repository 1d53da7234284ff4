#include "analysis/source/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/error.h"

int open_regular(const char *path)
{
    /* Looking first matters: merely opening a device can have effects. */
    struct stat status;
    if (stat(path, &status) != 0)
        return -1;
    if (!S_ISREG(status.st_mode)) {
        errno = EINVAL;
        return -1;
    }
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

FILE *fopen_regular(const char *path, GError **error)
{
    int fd = open_regular(path);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "rb");
    if (!file)
        (void)fail(error, "cannot read %s: %s", path, g_strerror(errno));
    return file;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *list_folder(const char *folder, GError **error)
{
    DIR *dir = opendir(folder); /* g_dir_open() does not keep errno */
    if (!dir) {
        (void)fail(error, "cannot read %s: %s", folder, g_strerror(errno));
        return NULL;
    }

    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (const struct dirent *entry; (entry = readdir(dir));)
        if (!g_str_equal(entry->d_name, ".") && !g_str_equal(entry->d_name, ".."))
            g_ptr_array_add(paths, g_build_filename(folder, entry->d_name, NULL));
    closedir(dir);
    g_ptr_array_sort(paths, compare_paths);
    return paths;
}

void remove_flat_folder(const char *folder)
{
    g_autoptr(GPtrArray) paths = list_folder(folder, NULL);
    for (unsigned i = 0; paths && i < paths->len; i++)
        unlink(paths->pdata[i]);
    rmdir(folder);
}
