#include "control/snapshot/tree_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "control/files/copy.h"

static struct manifest_file *find(const GArray *files, const char *path)
{
    FOR_EACH_FILE (file, files)
        if (g_str_equal(file->path, path))
            return file;
    return NULL;
}

/* Whether a restore needs the file from the host. A deleted one goes into CRIU's image. */
static bool is_needed_from_host(pid_t pid, const char *path, struct stat *status)
{
    g_autofree char *our_path = process_path(pid, path);
    return g_path_is_absolute(path) && !g_str_has_prefix(path, "/proc/") &&
           !g_str_has_prefix(path, "/sys/") && stat(our_path, status) == 0 &&
           S_ISREG(status->st_mode);
}

static void add_host_file(pid_t pid, const char *path, enum file_use use, GArray *files)
{
    struct manifest_file *known = find(files, path);
    struct stat status;
    if (known) {
        known->use = MIN(known->use, use);
    } else if (is_needed_from_host(pid, path, &status)) {
        struct manifest_file file = {g_strdup(path), status.st_size, use, NULL};
        g_array_append_val(files, file);
    }
}

static bool keep_own_file(pid_t pid, const char *path, const char *snapshot, GArray *files,
                          GError **error)
{
    struct stat status;
    if (find(files, path) || !is_needed_from_host(pid, path, &status))
        return true;
    struct manifest_file file = {
        .path = g_strdup(path),
        .size = status.st_size,
        .copy = g_strdup_printf(SNAPSHOT_LIB "/%u-%s", files->len, basename(path)),
    };
    g_array_append_val(files, file);
    g_autofree char *our_path = process_path(pid, path);
    g_autofree char *copy = g_build_filename(snapshot, file.copy, NULL);
    g_autofree char *bytes = NULL;
    gsize size;
    return g_file_get_contents(our_path, &bytes, &size, error) &&
           g_file_set_contents_full(copy, bytes, size, G_FILE_SET_CONTENTS_NONE, 0600, error);
}

/* The preload, and what it has loaded from the folder ckscope/ beside it. */
static bool is_own(const char *path, const char *preload)
{
    size_t folder = preload ? basename(preload) - preload : 0;
    return preload && strncmp(path, preload, folder) == 0 &&
           (g_str_equal(path, preload) || g_str_has_prefix(path + folder, "ckscope/"));
}

static enum file_use use_of(pid_t pid, int fd)
{
    g_autofree char *name = g_strdup_printf("fdinfo/%d", fd);
    g_autofree char *info = process_read(pid, name, NULL);
    const char *field = info ? strstr(info, "flags:") : NULL;
    long flags = field ? strtol(field + strlen("flags:"), NULL, 8) : 0;
    return (flags & O_ACCMODE) == O_WRONLY ? FILE_LOG : FILE_OPEN;
}

static bool save_process(pid_t pid, const char *snapshot, struct manifest *manifest, GError **error)
{
    g_autoptr(GArray) mappings = process_mappings(pid);
    g_autoptr(GArray) files = process_open_files(pid);
    const char *preload = mappings ? mappings_find(mappings, PRELOAD_NAME) : NULL;
    /* A container's files are where CRIU's --root says, and left for it to check. */
    bool sees_our_files = process_namespace(pid, "mnt") == process_namespace(getpid(), "mnt");

    for (guint i = 0; mappings && i < mappings->len; i++) {
        const char *path = g_array_index(mappings, struct mapping, i).path;
        if (is_own(path, preload)) {
            if (!keep_own_file(pid, path, snapshot, manifest->own_files, error))
                return false;
        } else if (*path && sees_our_files) {
            add_host_file(pid, path, FILE_MAPPED, manifest->host_files);
        }
    }
    for (guint i = 0; sees_our_files && i < files->len; i++) {
        const struct open_file *file = &g_array_index(files, struct open_file, i);
        add_host_file(pid, file->path, use_of(pid, file->fd), manifest->host_files);
    }
    return true;
}

bool tree_files_save(pid_t root, const char *snapshot, struct manifest *manifest, GError **error)
{
    g_autoptr(GArray) tree = process_tree(root);
    for (guint i = 0; i < tree->len; i++)
        if (!save_process(g_array_index(tree, struct process_stat, i).pid, snapshot, manifest,
                          error))
            return false;
    return true;
}

bool tree_files_check(const struct manifest *manifest, GError **error)
{
    FOR_EACH_FILE (file, manifest->host_files) {
        struct stat status;
        if (find(manifest->own_files, file->path))
            continue;
        if (stat(file->path, &status) != 0)
            return fail(error, "the server needs %s, which is missing; %s", file->path,
                        file->use == FILE_LOG ? "create it, empty if you like" : "put it back");
        if (file->use == FILE_MAPPED && (uint64_t)status.st_size != file->size)
            return fail(error,
                        "%s has changed since the snapshot; put the old one back, or make a new "
                        "snapshot",
                        file->path);
    }
    return true;
}

static void hand_over(struct criu_run *run, int fd, const char *path)
{
    g_array_append_val(run->fds, fd);
    g_ptr_array_add(run->options, g_strdup("--inherit-fd"));
    g_ptr_array_add(run->options, g_strdup_printf("fd[%d]:%s", fd, path + 1));
}

static bool have_same_bytes(const char *path, const char *other_path)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    g_autoptr(GMappedFile) other = g_mapped_file_new(other_path, FALSE, NULL);
    g_autoptr(GBytes) bytes = file ? g_mapped_file_get_bytes(file) : NULL;
    g_autoptr(GBytes) other_bytes = other ? g_mapped_file_get_bytes(other) : NULL;
    return bytes && other_bytes && g_bytes_equal(bytes, other_bytes);
}

/* From memory, as the snapshot may be on a noexec mount, or be deleted while the server runs. */
static bool hand_over_copy(const struct manifest_file *file, const char *copy, struct criu_run *run,
                           GError **error)
{
    g_autofree char *name = g_strconcat("ckscope/", basename(file->path), NULL);
    int from = open(copy, O_RDONLY | O_CLOEXEC), to = memfd_create(name, MFD_CLOEXEC);
    bool copied = (from >= 0 && to >= 0 && copy_range(from, 0, file->size, to)) ||
                  fail(error, "cannot load %s: %s", copy, g_strerror(errno));
    if (from >= 0)
        close(from);
    if (to >= 0)
        hand_over(run, to, file->path);
    return copied;
}

/* For appending, so that nothing that was written since the snapshot is lost. */
static void hand_over_log(const struct manifest_file *file, struct criu_run *run)
{
    struct stat status;
    if (lstat(file->path, &status) != 0 || !S_ISREG(status.st_mode) ||
        (uint64_t)status.st_size == file->size)
        return;
    int fd = open(file->path, O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC);
    if (fd >= 0)
        hand_over(run, fd, file->path);
}

bool tree_files_hand_over(const struct manifest *manifest, const char *snapshot,
                          struct criu_run *run, GError **error)
{
    FOR_EACH_FILE (file, manifest->host_files)
        if (file->use == FILE_LOG)
            hand_over_log(file, run);
    FOR_EACH_FILE (file, manifest->own_files) {
        g_autofree char *copy = g_build_filename(snapshot, file->copy, NULL);
        if (!have_same_bytes(file->path, copy) && !hand_over_copy(file, copy, run, error))
            return false;
    }
    return true;
}
