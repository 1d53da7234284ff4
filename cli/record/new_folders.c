/* Makes a folder with its parents, in a way that can be taken back. */
#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/record/folders.h"

static bool make_if_missing(const char *folder, GPtrArray *made)
{
    if (mkdir(folder, ACCESSPERMS) == 0) {
        g_ptr_array_add(made, g_strdup(folder));
        return true;
    }
    int cause = errno == EEXIST ? ENOTDIR : errno;
    bool is_there = g_file_test(folder, G_FILE_TEST_IS_DIR);
    errno = cause;
    return is_there;
}

GPtrArray *new_folders_make(const char *path)
{
    GPtrArray *made = g_ptr_array_new_with_free_func(g_free);
    const char *end = path;
    do {
        end = strchrnul(end + strspn(end, "/"), '/');
        g_autofree char *folder = g_strndup(path, end - path);
        if (!make_if_missing(folder, made)) {
            int cause = errno;
            new_folders_take_back(made);
            g_ptr_array_unref(made);
            errno = cause;
            return NULL;
        }
    } while (*end);
    return made;
}

void new_folders_take_back(const GPtrArray *made)
{
    for (guint i = made->len; i > 0; i--)
        rmdir(made->pdata[i - 1]);
}
