#include "common/folder.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Another process may be making it too. */
static bool make_one(const char *path)
{
    return access(path, F_OK) == 0 || mkdir(path, 0777) == 0 || errno == EEXIST;
}

bool folder_make(const char *path)
{
    if (make_one(path))
        return true;
    char parent[PATH_MAX];
    snprintf(parent, sizeof parent, "%s", path);
    for (char *slash = parent; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (!make_one(parent))
            return false;
    }
    return make_one(path);
}
