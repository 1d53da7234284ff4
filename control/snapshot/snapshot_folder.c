#include "control/snapshot/snapshot_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "control/files/copy.h"
#include "control/files/scratch.h"

static const char *const subfolders[] = {SNAPSHOT_IMAGES, SNAPSHOT_STORE, SNAPSHOT_LIB};

static bool refuse(const char *name, const char *cause, GError **error)
{
    return fail(error, "cannot write a snapshot to '%s': %s; name a new folder with --to", name,
                cause);
}

static bool can_be_replaced(const char *name, const char *path, const char *parent, GError **error)
{
    struct statx status;
    if (statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, 0, &status) != 0)
        return (errno == ENOENT && g_mkdir_with_parents(parent, 0777) == 0) ||
               refuse(name, g_strerror(errno), error);
    if (!S_ISDIR(status.stx_mode))
        return refuse(name, "it is not a folder", error);
    g_autoptr(GDir) entries = g_dir_open(path, 0, NULL);
    if (!entries || g_dir_read_name(entries))
        return refuse(name, "it is not empty", error);
    /* The folder is replaced, and the user's shell would stay in the old one. */
    g_autofree char *current = realpath(".", NULL);
    if (g_strcmp0(path, current) == 0)
        return refuse(name, "it is the current folder, which cannot be filled in one step", error);
    return !(status.stx_attributes & STATX_ATTR_MOUNT_ROOT) ||
           refuse(name, "it is a mount point, which cannot be filled in one step", error);
}

/* A rank of another user opens its own store file, which needs a way there and no more. */
static mode_t mode_for(const struct server *server)
{
    FOR_EACH_RANK (rank, server)
        if (rank->user != geteuid())
            return 0711;
    return 0700;
}

bool snapshot_folder_begin(struct snapshot_folder *folder, const char *name,
                           const struct server *server, GError **error)
{
    folder->path = realpath(name, NULL) ?: g_canonicalize_filename(name, NULL);
    g_autofree char *parent = g_path_get_dirname(folder->path);
    if (!can_be_replaced(name, folder->path, parent, error))
        return false;
    g_autofree char *partial = g_strconcat(folder->path, ".XXXXXX.partial", NULL);
    if (!g_mkdtemp(partial))
        return refuse(name, g_strerror(errno), error);
    folder->partial = g_steal_pointer(&partial);

    for (size_t i = 0; i < G_N_ELEMENTS(subfolders); i++) {
        g_autofree char *path = g_build_filename(folder->partial, subfolders[i], NULL);
        bool is_store = g_str_equal(subfolders[i], SNAPSHOT_STORE);
        if (mkdir(path, 0700) != 0 || (is_store && chmod(path, mode_for(server)) != 0))
            return refuse(name, g_strerror(errno), error);
    }
    return chmod(folder->partial, mode_for(server)) == 0 || refuse(name, g_strerror(errno), error);
}

static bool keep_copying(void *job)
{
    job_progress(job, "copying the store, which is on another file system");
    return job_may_go_on(job, NULL);
}

static bool link_or_copy(int from, const char *path, uid_t owner, struct job *job)
{
    g_autofree char *source = g_strdup_printf("/proc/self/fd/%d", from);
    if (linkat(AT_FDCWD, source, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0)
        return true;
    int to = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (to < 0)
        return false;
    bool copied = fchown(to, owner, -1) == 0 && copy_sparse(from, to, keep_copying, job);
    return close(to) == 0 && copied;
}

bool snapshot_folder_add_store_files(const struct snapshot_folder *folder, struct job *job,
                                     GError **error)
{
    FOR_EACH_RANK (rank, job->server) {
        for (guint i = 0; i < rank->store_files->len; i++) {
            const struct store_file *file = &g_array_index(rank->store_files, struct store_file, i);
            g_autofree char *path =
                g_build_filename(folder->partial, SNAPSHOT_STORE, basename(file->path), NULL);
            int from = store_file_open(file, file->our_path, error);
            if (from < 0)
                return false;
            bool added =
                link_or_copy(from, path, rank->user, job) ||
                (job_may_go_on(job, error) && fail(error, "cannot copy %s into the snapshot: %s",
                                                   file->path, g_strerror(errno)));
            close(from);
            if (!added)
                return false;
        }
    }
    return true;
}

static bool sync_path(const char *path, struct stat *status, GError **error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool synced = (fd >= 0 && fsync(fd) == 0 && fstat(fd, status) == 0) ||
                  fail(error, "cannot write %s: %s", path, g_strerror(errno));
    if (fd >= 0)
        close(fd);
    return synced;
}

static bool sync_and_list(const char *snapshot, const char *subfolder, GArray *contents,
                          GError **error)
{
    g_autofree char *folder = g_build_filename(snapshot, subfolder, NULL);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, error);
    struct stat status;
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        chmod(path, 0600); /* CRIU lets everyone read its files */
        if (!sync_path(path, &status, error))
            return false;
        struct manifest_file file = {.path = g_build_filename(subfolder, name, NULL),
                                     .size = status.st_size};
        g_array_append_val(contents, file);
    }
    return entries && sync_path(folder, &status, error);
}

bool snapshot_folder_commit(struct snapshot_folder *folder, struct manifest *manifest,
                            const struct server *server, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(subfolders); i++)
        if (!sync_and_list(folder->partial, subfolders[i], manifest->contents, error))
            return false;
    if (!manifest_save(manifest, server, folder->partial, error))
        return false;
    /* This replaces an empty folder, and nothing else. */
    if (rename(folder->partial, folder->path) != 0)
        return refuse(folder->path, g_strerror(errno), error);
    g_clear_pointer(&folder->partial, g_free);

    struct stat status;
    g_autofree char *parent = g_path_get_dirname(folder->path);
    return sync_path(parent, &status, error);
}

void snapshot_folder_clear(struct snapshot_folder *folder)
{
    if (folder->partial)
        scratch_remove(folder->partial);
    g_free(folder->partial);
    g_free(folder->path);
}
