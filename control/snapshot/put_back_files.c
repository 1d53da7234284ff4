/* Making the files that a restored server needs and this host lacks, and handing all to CRIU. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "control/files/copy.h"
#include "control/snapshot/restore_files.h"

#define PERMISSIONS(mode) ((mode) & ~S_IFMT)

/* Takes `to` over, and returns an fd for reading: a file that is open for writing cannot run. */
static int fill(int to, const struct held_file *file, const struct saved *saved)
{
    if (to < 0)
        return -1;
    struct timespec modified = {file->modified_ns / NS_PER_S, file->modified_ns % NS_PER_S};
    int from = openat(saved->fd, file->copy, O_RDONLY | O_CLOEXEC), reader = -1;
    if (from >= 0 && copy_sparse(from, to, NULL, NULL)) {
        reader = file_reopen(to, O_RDONLY);
        AS_USER(file->user, fchown(to, file->owner, file->group));
        if (file->mode)
            AS_USER(file->user, fchmod(to, PERMISSIONS(file->mode)));
        futimens(to, (struct timespec[]){modified, modified});
    }
    int cause = errno;
    close(from);
    close(to);
    errno = cause;
    return reader;
}

/* Libraries come from memory, as the snapshot may be on a noexec mount or be deleted later. */
static int make_nameless(const struct held_file *file, const struct saved *saved)
{
    g_autofree char *folder = g_path_get_dirname(file->path);
    g_autofree char *name = g_strdup_printf("ckscope/%.200s", basename(file->path));
    int fd = file->is_written
                 ? AS_USER(file->user, open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600))
                 : -1;
    return fill(fd >= 0 ? fd : memfd_create(name, MFD_CLOEXEC), file, saved);
}

/* A file that has the name is only renamed, so that a restore that fails loses nothing. */
static bool clear_name(struct found_file *found)
{
    const struct held_file *file = found->held;
    bool has_content = file->kind == HELD_STATE || file->kind == HELD_ABSENT;
    int lease = has_content ? lease_unused_file(file) : -1;
    if (has_content && lease < 0 && (errno == EWOULDBLOCK || errno == ENOENT))
        return errno == ENOENT;
    g_autofree char *folder = g_path_get_dirname(file->path);
    g_autofree char *unique = g_uuid_string_random();
    g_autofree char *aside = g_strdup_printf("%s/.ckscope-old-%s", folder, unique);
    if (AS_USER(file->user, rename(file->path, aside)) == 0)
        found->set_aside = g_steal_pointer(&aside);
    bool is_clear = found->set_aside || errno == ENOENT;
    if (lease >= 0)
        close(lease);
    return is_clear;
}

/*
 * The file is a new one, so that no process shares it. It gets its name when it is whole and open,
 * so that another restore finds it in use.
 */
static int make_named(struct found_file *found, const struct saved *saved)
{
    const struct held_file *file = found->held;
    g_autofree char *folder = g_path_get_dirname(file->path);
    g_autofree char *draft = g_build_filename(folder, ".ckscope-XXXXXX", NULL);
    int whole = fill(AS_USER(file->user, mkostemp(draft, O_CLOEXEC)), file, saved), fd = -1;
    if (whole >= 0 && (file->kind != HELD_STATE || clear_name(found)) &&
        AS_USER(file->user, link(draft, file->path)) == 0)
        fd = AS_USER(file->user, open(file->path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    int cause = errno;
    AS_USER(file->user, unlink(draft));
    close(whole);
    errno = cause;
    return fd;
}

/* Runs with the user's rights. */
static bool make_empty(const struct held_file *file)
{
    mode_t mode = PERMISSIONS(file->mode) | (file->kind == HELD_FOLDER ? S_IRWXU : 0);
    if ((file->kind == HELD_FOLDER ? mkdir(file->path, mode) : mknod(file->path, file->mode, 0)) !=
        0)
        return false;
    (void)!chown(file->path, file->owner, file->group); /* if that user may */
    return chmod(file->path, mode) == 0;
}

/* Another restore may have made the same file meanwhile. It will do unless the server writes it. */
static bool open_twin(struct found_file *found)
{
    const struct held_file *file = found->held;
    found->content.fd = AS_USER(file->user, open(file->path, O_PATH | O_CLOEXEC));
    if (found->content.fd < 0 ||
        !rights_allow(file->user, found->content.fd, file->is_written ? W_OK : F_OK))
        return false;
    if (!file->has_copy)
        return true;
    g_autoptr(GPtrArray) contents = g_ptr_array_new();
    g_ptr_array_add(contents, &found->content);
    contents_hash(contents);
    errno = EWOULDBLOCK;
    return store_hash_equal(found->content.hash, file->content.hash);
}

static bool make(struct found_file *found, const struct saved *saved)
{
    const struct held_file *file = found->held;
    switch (file->kind) {
    case HELD_DELETED:
    case HELD_CKSCOPE_FILE:
        return (found->content.fd = make_nameless(file, saved)) >= 0;
    case HELD_HOST_FILE:
    case HELD_WRITTEN_FILE:
    case HELD_STATE:
        found->was_made = (found->content.fd = make_named(found, saved)) >= 0;
        return found->was_made ||
               (!file->is_written && (errno == EEXIST || errno == EWOULDBLOCK) && open_twin(found));
    case HELD_ABSENT:
        return clear_name(found);
    case HELD_SOCKET:
        return found->was_made = clear_name(found);
    case HELD_LINK:
        return found->was_made =
                   clear_name(found) && AS_USER(file->user, symlink(file->target, file->path)) == 0;
    default:
        found->was_made = AS_USER(file->user, make_empty(file));
        return (found->was_made || errno == EEXIST) && open_twin(found);
    }
}

static bool hand_over(const struct found_file *found, struct image_files *image,
                      struct criu_run *run, GError **error)
{
    const struct held_file *file = found->held;
    struct statx status = {0};
    file_status(found->content.fd, &status);
    FOR_EACH (char, name, file->names) {
        /*
         * Given the name without its slash, CRIU takes the fd as it is, and the image needs no
         * edit.
         */
        bool is_stand_in = file->kind == HELD_CKSCOPE_FILE && found->must_be_made && *name == '/';
        if (is_stand_in && !criu_pass_fd(run, found->content.fd, name + 1, error))
            return false;
        if (!is_stand_in && image)
            image_files_hand_over(image, name, found->content.fd,
                                  file->kind == HELD_LOG ? (int64_t)status.stx_size : -1);
    }
    return true;
}

bool restore_files_put_back(GPtrArray *found, const struct saved *saved, struct image_files *image,
                            struct criu_run *run, GError **error)
{
    FOR_EACH (struct found_file, each, found) {
        const struct held_file *file = each->held;
        if (each->must_be_made && !make(each, saved))
            return errno == EEXIST || errno == EWOULDBLOCK
                       ? fail(error, FILE_IN_USE, file->path)
                       : fail(error, "cannot make %s for the server's user, uid %u: %s", file->path,
                              file->user->uid, g_strerror(errno));
        if (each->content.fd >= 0 && !hand_over(each, image, run, error))
            return false;
    }
    return true;
}

void restore_files_settle(const GPtrArray *found, bool has_succeeded)
{
    for (guint i = found->len; i-- > 0;) {
        const struct found_file *each = found->pdata[i];
        const struct held_file *file = each->held;
        struct statx status;
        bool has_news =
            file->kind == HELD_LOG && file_status(each->content.fd, &status) && status.stx_size;
        if (!has_succeeded && each->was_made && !has_news)
            AS_USER(file->user, remove(file->path));
        if (each->set_aside)
            AS_USER(file->user,
                    has_succeeded ? unlink(each->set_aside) : rename(each->set_aside, file->path));
    }
}
