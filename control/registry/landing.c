#include "control/registry/landing.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "control/files/scratch.h"
#include "control/snapshot/snapshot_folder.h"

#define MOST_NEIGHBOURS 8

bool landing_begin(struct landing *landing, const char *name, GError **error)
{
    struct snapshot_folder folder = {0};
    bool is_free = snapshot_folder_check(&folder, name, error);
    *landing = (struct landing){.path = folder.path};
    if (!is_free)
        return false;
    g_autofree char *parent = g_path_get_dirname(landing->path);
    g_autofree char *partial = g_strconcat(landing->path, LANDING_ENDING, NULL);
    g_autofree char *marker = g_build_filename(partial, SNAPSHOT_UNFINISHED, NULL);
    struct stat status;
    /* A folder of that name that no pull has left is someone's own, unless it is empty. */
    bool is_new = g_mkdir_with_parents(parent, 0777) == 0 &&
                  (mkdir(partial, 0700) == 0 || (rmdir(partial) == 0 && mkdir(partial, 0700) == 0));
    if (lstat(partial, &status) != 0)
        return cannot_write(partial, error);
    if (!is_new && (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
                    status.st_mode & (S_IWGRP | S_IWOTH) || access(marker, F_OK) != 0))
        return fail(error, "%s is in the way, and no pull of this user's has left it", partial);
    if ((landing->lock = open(marker, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600)) < 0)
        return cannot_write(marker, error);
    if (flock(landing->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        close(landing->lock);
        return fail(error, "another pull is writing %s", partial);
    }
    landing->partial = g_steal_pointer(&partial);
    return true;
}

/* The marker is empty until its writer has the lock. */
static void remove_if_abandoned(const char *folder)
{
    g_autofree char *marker =
        g_build_filename(folder, TEMPORARY_LANDING LANDING_ENDING, SNAPSHOT_UNFINISHED, NULL);
    struct stat status;
    bool is_ours =
        lstat(folder, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
    int lock = is_ours ? open(marker, O_RDWR | O_NOFOLLOW | O_CLOEXEC) : -1;
    if (lock < 0)
        return;
    if (lseek(lock, 0, SEEK_END) > 0 && flock(lock, LOCK_EX | LOCK_NB) == 0)
        scratch_remove(folder);
    close(lock);
}

/* A rank of another user must be able to reach its store file. */
char *landing_create_temporary(GError **error)
{
    char *folder = scratch_create(SIZE_MAX, error);
    if (!folder)
        return NULL;
    chmod(folder, 0711);
    g_autofree char *parent = g_path_get_dirname(folder);
    g_autoptr(GDir) entries = g_dir_open(parent, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *other = g_build_filename(parent, name, NULL);
        if (g_pattern_match_simple("ckscope-??????", name))
            remove_if_abandoned(other);
    }
    return folder;
}

static int64_t made_ns(const char *snapshot)
{
    g_autofree char *manifest = g_build_filename(snapshot, MANIFEST_NAME, NULL);
    struct stat status;
    return stat(manifest, &status) == 0 ? status.st_mtime * NS_PER_S + status.st_mtim.tv_nsec : -1;
}

static int newest_first(const void *a, const void *b)
{
    return ORDER(made_ns(*(char *const *)b), made_ns(*(char *const *)a));
}

char **landing_list_neighbours(const struct landing *landing)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *parent = g_path_get_dirname(landing->path);
    g_autoptr(GDir) entries = g_dir_open(parent, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(parent, name, NULL);
        if (!g_str_equal(path, landing->partial) && made_ns(path) >= 0)
            g_ptr_array_add(found, g_steal_pointer(&path));
    }
    g_ptr_array_sort(found, newest_first);
    g_ptr_array_set_size(found, MIN(found->len, MOST_NEIGHBOURS));
    g_ptr_array_add(found, NULL);
    return (char **)g_ptr_array_steal(found, NULL);
}

static bool sync_all(const char *path, GError **error)
{
    struct stat status;
    if (!path_sync(path, &status, error))
        return false;
    g_autoptr(GDir) entries = S_ISDIR(status.st_mode) ? g_dir_open(path, 0, NULL) : NULL;
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *entry = g_build_filename(path, name, NULL);
        if (!sync_all(entry, error))
            return false;
    }
    return true;
}

bool landing_commit(struct landing *landing, GError **error)
{
    g_autofree char *marker = g_build_filename(landing->path, SNAPSHOT_UNFINISHED, NULL);
    g_autofree char *parent = g_path_get_dirname(landing->path);
    struct stat status;
    if (!sync_all(landing->partial, error))
        return false;
    if (rename(landing->partial, landing->path) != 0)
        return cannot_write(landing->path, error);
    g_clear_pointer(&landing->partial, g_free);
    close(landing->lock);
    return (unlink(marker) == 0 || cannot_write(marker, error)) &&
           path_sync(landing->path, &status, error) && path_sync(parent, &status, error);
}

char *landing_clear(struct landing *landing, bool may_resume)
{
    g_clear_pointer(&landing->path, g_free);
    if (!landing->partial)
        return NULL;
    g_autofree char *partial = g_steal_pointer(&landing->partial);
    bool stays = may_resume && made_ns(partial) >= 0;
    close(landing->lock);
    if (!stays)
        scratch_remove(partial);
    return stays ? g_steal_pointer(&partial) : NULL;
}
