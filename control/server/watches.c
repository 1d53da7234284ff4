#include "control/server/watches.h"

#include <fcntl.h>
#include <fts.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "common/sysfile.h"

#define KERNEL_MINOR_BITS 20

struct watch {
    dev_t device;
    unsigned long long inode;
    union {
        struct file_handle handle;
        char bytes[sizeof(struct file_handle) + MAX_HANDLE_SZ];
    };
};

static bool parse_watch(const char *line, struct watch *watch)
{
    unsigned device;
    char hex[2 * MAX_HANDLE_SZ + 1] = "";
    *watch = (struct watch){0};
    if (sscanf(line, "inotify wd:%*x ino:%llx sdev:%x %*s %*s %*s fhandle-type:%x f_handle:%256s",
               &watch->inode, &device, (unsigned *)&watch->handle.handle_type, hex) < 2)
        return false;
    watch->device = makedev(device >> KERNEL_MINOR_BITS, device & ((1 << KERNEL_MINOR_BITS) - 1));
    for (const char *at = hex; sscanf(at, "%2hhx", watch->handle.f_handle + (at - hex) / 2) == 1;
         at += 2)
        watch->handle.handle_bytes++;
    return true;
}

static bool is_watched(const char *path, const struct watch *watch)
{
    struct stat status;
    return path && lstat(path, &status) == 0 && status.st_dev == watch->device &&
           status.st_ino == watch->inode;
}

static char *open_by_handle(const char *mount, struct watch *watch)
{
    int folder = open(mount, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int fd = open_by_handle_at(folder, &watch->handle, O_PATH | O_CLOEXEC);
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autofree char *path = g_file_read_link(link, NULL);
    close(fd);
    close(folder);
    return is_watched(path, watch) ? g_steal_pointer(&path) : NULL;
}

/* An overlay, which is a container's root, gives no handle that can be opened. */
static char *search(const char *mount, struct watch *watch)
{
    char *found = NULL;
    FTS *tree =
        fts_open((char *[]){(char *)mount, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
    for (FTSENT *entry; tree && !found && (entry = fts_read(tree));)
        if (entry->fts_statp->st_ino == watch->inode && is_watched(entry->fts_path, watch))
            found = g_strdup(entry->fts_path);
    if (tree)
        fts_close(tree);
    return found;
}

static char *try_mounts(struct watch *watch, char *(*find)(const char *, struct watch *))
{
    char *found = NULL;
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    for (struct mntent *mount; mounts && !found && (mount = getmntent(mounts));) {
        struct statx status;
        if (statx(AT_FDCWD, mount->mnt_dir, AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT, 0, &status) ==
                0 &&
            makedev(status.stx_dev_major, status.stx_dev_minor) == watch->device)
            found = find(mount->mnt_dir, watch);
    }
    if (mounts)
        endmntent(mounts);
    return found;
}

void watches_find(const char *info, GPtrArray *paths)
{
    /* Stock is taken several times, the last while the server is frozen, and a search is slow. */
    static GHashTable *known;
    known = known ?: g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct watch watch;
    for (const char *line = info; line; line = sysfile_next_line(line)) {
        if (!parse_watch(line, &watch))
            continue;
        void *key = GSIZE_TO_POINTER(watch.inode);
        if (!is_watched(g_hash_table_lookup(known, key), &watch))
            g_hash_table_insert(known, key,
                                try_mounts(&watch, open_by_handle) ?: try_mounts(&watch, search));
        if (g_hash_table_lookup(known, key))
            g_ptr_array_add(paths, g_strdup(g_hash_table_lookup(known, key)));
    }
}
