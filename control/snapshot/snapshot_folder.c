#include "control/snapshot/snapshot_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "control/files/copy.h"
#include "control/files/scratch.h"
#include "control/files/store_io.h"
#include "control/snapshot/saved.h"

#define PARTIAL_PATTERN "*.??????.partial"
#define LOCK_NAME "writer.lock"

static const char *const subfolders[] = {SNAPSHOT_IMAGES, SNAPSHOT_MEMORY, SNAPSHOT_STORE,
                                         SNAPSHOT_FILES};

static bool refuse(const char *name, const char *cause, GError **error)
{
    return fail(error, "cannot write a snapshot to '%s': %s; name a new folder with --to", name,
                cause);
}

bool snapshot_folder_check(struct snapshot_folder *folder, const char *name, GError **error)
{
    const char *path = folder->path = realpath(name, NULL) ?: g_canonicalize_filename(name, NULL);
    g_autofree char *parent = nearest_existing_parent(path);
    struct statx status;
    if (access(parent, W_OK) != 0)
        return refuse(name, g_strerror(errno), error);
    if (statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, 0, &status) != 0)
        return errno == ENOENT || refuse(name, g_strerror(errno), error);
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

/*
 * A rank of another user opens its own store file, so it may pass through the folder, and no more.
 */
static mode_t mode_for(const struct server *server)
{
    FOR_EACH_RANK (rank, server)
        if (rank->user != geteuid())
            return 0711;
    return 0700;
}

/*
 * The lock's file is opened for writing, or NFS would not show the lock to other hosts. Returns -1
 * if another command holds the lock.
 */
static int take_lock(const char *partial, int flags)
{
    g_autofree char *path = g_build_filename(partial, LOCK_NAME, NULL);
    int fd = open(path, O_RDWR | O_NOFOLLOW | O_CLOEXEC | flags, 0600);
    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) != 0 && !(flags & O_CREAT)) {
        close(fd);
        return -1;
    }
    return fd;
}

/* A writer takes the lock before it makes the subfolders. */
void snapshot_folder_remove_abandoned(const struct snapshot_folder *folder)
{
    g_autofree char *parent = g_path_get_dirname(folder->path);
    g_autoptr(GDir) entries = g_dir_open(parent, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(parent, name, NULL);
        g_autofree char *images = g_build_filename(path, SNAPSHOT_IMAGES, NULL);
        struct stat status;
        bool is_ours = g_pattern_match_simple(PARTIAL_PATTERN, name) && lstat(path, &status) == 0 &&
                       S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
                       g_file_test(images, G_FILE_TEST_IS_DIR);
        int lock = is_ours ? take_lock(path, 0) : -1;
        if (lock >= 0) {
            close(lock);
            scratch_remove(path);
        }
    }
}

bool snapshot_folder_begin(struct snapshot_folder *folder, const struct server *server,
                           GError **error)
{
    const char *name = folder->path;
    g_autofree char *parent = g_path_get_dirname(folder->path);
    g_autofree char *partial = g_strconcat(folder->path, ".XXXXXX.partial", NULL);
    if (g_mkdir_with_parents(parent, 0777) != 0 || !g_mkdtemp(partial))
        return refuse(name, g_strerror(errno), error);
    folder->partial = g_steal_pointer(&partial);
    folder->lock = take_lock(folder->partial, O_CREAT);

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
    job_progress(job, "copying files");
    return job_may_go_on(job, NULL);
}

/* NFS may refuse root another owner. A restore tries again, and says if that matters. */
static bool copy_to(int from, const char *path, uid_t owner, struct job *job)
{
    int to = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (to < 0)
        return false;
    if (owner != geteuid())
        (void)!fchown(to, owner, -1);
    bool copied = copy_sparse(from, to, keep_copying, job);
    return close(to) == 0 && copied;
}

static bool link_or_copy(int from, const char *path, uid_t owner, struct job *job)
{
    g_autofree char *source = g_strdup_printf("/proc/self/fd/%d", from);
    return linkat(AT_FDCWD, source, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0 ||
           copy_to(from, path, owner, job);
}

static bool fail_to_copy(const char *path, const struct job *job, GError **error)
{
    return job_may_go_on(job, error) &&
           fail(error, "cannot copy %s into the snapshot: %s", path, g_strerror(errno));
}

bool snapshot_folder_add_store_files(const struct snapshot_folder *folder, struct job *job,
                                     GError **error)
{
    FOR_EACH_RANK (rank, job->server) {
        for (guint i = 0; i < rank->store_files->len; i++) {
            const struct rank_store_file *file =
                &g_array_index(rank->store_files, struct rank_store_file, i);
            g_autofree char *path =
                g_build_filename(folder->partial, SNAPSHOT_STORE, basename(file->path), NULL);
            int from = rank_store_file_open(file, file->our_path, error);
            if (from < 0)
                return false;
            bool added =
                link_or_copy(from, path, rank->user, job) || fail_to_copy(file->path, job, error);
            close(from);
            if (!added)
                return false;
        }
    }
    return true;
}

bool snapshot_folder_add_copies(const struct snapshot_folder *folder, struct holdings *holdings,
                                struct job *job, GError **error)
{
    unsigned count = 0;
    FOR_EACH_HELD (file, holdings) {
        if (!file->has_copy)
            continue;
        file->copy = g_strdup_printf(SNAPSHOT_FILES "/%u", count++);
        g_autofree char *path = g_build_filename(folder->partial, file->copy, NULL);
        int from = file_reopen(file->content.fd, O_RDONLY);
        bool added = (from >= 0 && copy_to(from, path, geteuid(), job)) ||
                     fail_to_copy(file->path, job, error);
        close(from);
        if (!added)
            return false;
    }
    return true;
}

static bool sync_and_list(const char *snapshot, const char *subfolder, struct manifest *manifest,
                          GError **error)
{
    g_autofree char *folder = g_build_filename(snapshot, subfolder, NULL);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, error);
    struct stat status;
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_autofree char *relative = g_build_filename(subfolder, name, NULL);
        chmod(path, 0600); /* CRIU lets everyone read its files */
        if (!path_sync(path, &status, error))
            return false;
        manifest_add_part(manifest, relative, status.st_size);
    }
    return entries && path_sync(folder, &status, error);
}

/*
 * Sorts the numbers in names by their value, which is the order in which a restore reads the
 * memory.
 */
static int compare_parts(const void *a, const void *b)
{
    return strverscmp((*(struct snapshot_part *const *)a)->path,
                      (*(struct snapshot_part *const *)b)->path);
}

static bool hash_parts(const char *snapshot, struct manifest *manifest, GError **error)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    FOR_EACH (struct snapshot_part, part, manifest->contents) {
        g_autofree char *path = g_build_filename(snapshot, part->path, NULL);
        if (part_is_store_file(part))
            part->hash = store_header_hash(path);
        else
            g_ptr_array_add(parts, part);
    }
    g_autoptr(GPtrArray) contents = parts_hash(snapshot, parts);
    for (guint i = 0; i < parts->len; i++) {
        struct snapshot_part *part = parts->pdata[i];
        const struct content *content = contents->pdata[i];
        if (content->error)
            return fail(error, "cannot read %s/%s back: %s", snapshot, part->path,
                        g_strerror(content->error));
        part->hash = content->hash;
    }
    return true;
}

bool snapshot_folder_commit(struct snapshot_folder *folder, struct manifest *manifest,
                            const struct server *server, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(subfolders); i++)
        if (!sync_and_list(folder->partial, subfolders[i], manifest, error))
            return false;
    g_ptr_array_sort(manifest->contents, compare_parts);
    if (!hash_parts(folder->partial, manifest, error) ||
        !manifest_save(manifest, server, folder->partial, error))
        return false;
    /* This replaces an empty folder, and nothing else. */
    if (rename(folder->partial, folder->path) != 0)
        return refuse(folder->path, g_strerror(errno), error);
    g_clear_pointer(&folder->partial, g_free);
    g_autofree char *lock = g_build_filename(folder->path, LOCK_NAME, NULL);
    close(folder->lock);
    unlink(lock);

    struct stat status;
    g_autofree char *parent = g_path_get_dirname(folder->path);
    return path_sync(parent, &status, error);
}

void snapshot_folder_clear(struct snapshot_folder *folder)
{
    if (folder->partial) {
        close(folder->lock);
        scratch_remove(folder->partial);
    }
    g_free(folder->partial);
    g_free(folder->path);
}
