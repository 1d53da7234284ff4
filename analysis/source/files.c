#include "analysis/source/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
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

static int is_child(const struct dirent *entry)
{
    return !g_str_equal(entry->d_name, ".") && !g_str_equal(entry->d_name, "..");
}

/* alphasort() would depend on the locale. */
static int compare_names(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

/* Not with GDir, which keeps no errno and takes a failed read for the end of the folder. */
GPtrArray *list_folder(const char *folder)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_child, compare_names);
    if (count < 0)
        return NULL;

    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (int i = 0; i < count; i++) {
        g_ptr_array_add(paths, g_build_filename(folder, entries[i]->d_name, NULL));
        free(entries[i]);
    }
    free(entries);
    return paths;
}

void remove_flat_folder(const char *folder)
{
    g_autoptr(GPtrArray) paths = list_folder(folder);
    for (unsigned i = 0; paths && i < paths->len; i++)
        unlink(paths->pdata[i]);
    rmdir(folder);
}
