/* What this host has of the files that a snapshot's server held. */
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "control/files/scratch.h"
#include "control/snapshot/restore_files.h"

static void let_go(struct found_file *found)
{
    int cause = errno;
    if (found->content.fd >= 0)
        close(found->content.fd);
    found->content.fd = -1;
    errno = cause;
}

static void found_file_free(void *found)
{
    let_go(found);
    g_free(((struct found_file *)found)->set_aside);
    g_free(found);
}

/*
 * A manifest of version 1 has no inode's identity. There, a path without links has at least not
 * been redirected.
 */
static bool is_what_it_held(const struct held_file *file, int fd)
{
    struct statx status;
    if (hash_is_set(file->identity))
        return file_status(fd, &status) &&
               store_hash_equal(inode_identity(&status), file->identity);
    g_autofree char *real = realpath(file->path, NULL);
    return g_strcmp0(real, file->path) == 0;
}

/*
 * A server may have been given a file that its user cannot open, such as a log that root opened for
 * it. It gets that very file back, and no other. On failure errno is set.
 */
static bool open_for_server(struct found_file *found, int access)
{
    const struct held_file *file = found->held;
    found->content.fd = AS_USER(file->user, open(file->path, O_PATH | O_CLOEXEC));
    if (found->content.fd >= 0 && rights_allow(file->user, found->content.fd, access))
        return true;
    let_go(found);
    if (errno != EACCES)
        return false;
    found->content.fd = open(file->path, O_PATH | O_CLOEXEC);
    if (found->content.fd >= 0 && is_what_it_held(file, found->content.fd))
        return true;
    let_go(found);
    errno = EACCES;
    return false;
}

static void refuse_user(struct job *job, const struct held_file *file, const char *verb)
{
    obstacles_add(job->obstacles, "rights",
                  "the server's user, uid %u, cannot %s %s (%s); give that user the right to",
                  file->user->uid, verb, file->path, g_strerror(errno));
}

static void plan_to_make(struct job *job, struct found_file *found)
{
    const struct held_file *file = found->held;
    g_autofree char *parent = nearest_existing_parent(file->path);
    let_go(found);
    found->must_be_made = true;
    if (AS_USER(file->user, faccessat(AT_FDCWD, parent, W_OK | X_OK, AT_EACCESS)) != 0)
        refuse_user(job, file, "make");
}

static void refuse_stranger(struct job *job, const struct held_file *file)
{
    obstacles_add(job->obstacles, "in_the_way",
                  "%s is another kind of file than the server had there; move it away", file->path);
}

static bool is_absent(void)
{
    return errno == ENOENT || errno == ENOTDIR;
}

static bool has_type(const struct found_file *found, mode_t type)
{
    struct statx status;
    return file_status(found->content.fd, &status) && (status.stx_mode & S_IFMT) == (type & S_IFMT);
}

static bool is_locked(int fd, const struct held_lock *lock)
{
    if (lock->is_flock)
        return flock(fd, (lock->is_exclusive ? LOCK_EX : LOCK_SH) | LOCK_NB) != 0 &&
               errno == EWOULDBLOCK;
    struct flock range = {.l_type = lock->is_exclusive ? F_WRLCK : F_RDLCK,
                          .l_start = lock->start,
                          .l_len = lock->length};
    return fcntl(fd, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

/* CRIU would wait for a lock for ever. */
static void check_locks(struct job *job, const struct found_file *found)
{
    const GArray *locks = found->held->locks;
    int fd = locks->len ? file_reopen(found->content.fd, O_RDONLY | O_NONBLOCK) : -1;
    for (guint i = 0; fd >= 0 && i < locks->len; i++)
        if (is_locked(fd, &g_array_index(locks, struct held_lock, i)))
            obstacles_add(job->obstacles, "lock",
                          "the server had a lock on %s, and another process has it now; end that "
                          "process",
                          found->held->path);
    if (fd >= 0)
        close(fd);
}

int lease_unused_file(const struct held_file *file)
{
    int fd = AS_USER(file->user, open(file->path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    if (fd < 0)
        return -1;
    fcntl(fd, F_SETSIG, SIGURG); /* which is ignored, where SIGIO would end us */
    struct statfs system;
    struct stat leased, named;
    /* NFS gives no lease unless the server has delegated the file, and so tells nothing. */
    bool is_unused = fcntl(fd, F_SETLEASE, F_WRLCK) == 0 || errno != EAGAIN ||
                     (fstatfs(fd, &system) == 0 && system.f_type == NFS_SUPER_MAGIC);
    /* Another restore may have replaced it meanwhile. */
    if (is_unused && fstat(fd, &leased) == 0 && lstat(file->path, &named) == 0 &&
        leased.st_ino == named.st_ino)
        return fd;
    close(fd);
    errno = EWOULDBLOCK;
    return -1;
}

static void plan_to_replace(struct job *job, struct found_file *found)
{
    const struct held_file *file = found->held;
    struct stat status;
    plan_to_make(job, found);
    if (lstat(file->path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode)) {
        refuse_stranger(job, file);
        return;
    }
    int lease = lease_unused_file(file);
    if (lease >= 0)
        close(lease);
    else if (errno == EWOULDBLOCK)
        obstacles_add(job->obstacles, "in_use", FILE_IN_USE, file->path);
}

/* A datagram's connect disturbs no listener, and is refused only where there is none. */
static bool is_listened_to(const char *path)
{
    int file = open(path, O_PATH | O_CLOEXEC), fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", file);
    bool is_live = connect(fd, (void *)&address, sizeof address) == 0 || errno != ECONNREFUSED;
    close(fd);
    close(file);
    return is_live;
}

/* Finds a held file that has no content: a socket's name, or a link. */
static void find_name(struct job *job, struct found_file *found, mode_t type)
{
    const struct held_file *file = found->held;
    g_autofree char *target = g_file_read_link(file->path, NULL);
    if (target && g_strcmp0(target, file->target) == 0)
        return;
    struct stat status;
    plan_to_make(job, found);
    if (lstat(file->path, &status) != 0)
        return;
    if ((status.st_mode & S_IFMT) != type)
        refuse_stranger(job, file);
    else if (type == S_IFSOCK && is_listened_to(file->path))
        obstacles_add(job->obstacles, "in_use", FILE_IN_USE, file->path);
}

/* Finds a held file that need only exist. */
static void find_any(struct job *job, struct found_file *found)
{
    const struct held_file *file = found->held;
    bool is_parent = file->kind == HELD_FOLDER && !file->names->len;
    if (is_parent && g_file_test(file->path, G_FILE_TEST_IS_DIR))
        return;
    if (open_for_server(found, file->is_written                   ? W_OK
                               : is_parent || S_ISDIR(file->mode) ? F_OK
                                                                  : R_OK)) {
        if (file->mode && !has_type(found, file->mode))
            refuse_stranger(job, file);
        else
            check_locks(job, found);
    } else if (!is_absent()) {
        refuse_user(job, file, "open");
    } else if (file->kind != HELD_HOST_PATH) {
        plan_to_make(job, found);
    } else if (!job->options.force) {
        obstacles_add(job->obstacles, "missing",
                      "the server needs %s, which is missing; put it back", file->path);
    }
}

static void refuse_changed(GPtrArray *obstacles, const struct held_file *file, bool is_missing)
{
    if (is_missing)
        obstacles_add(obstacles, "missing",
                      "the server needs %s, which is missing; put it back, or make a new snapshot "
                      "and name it with --carry",
                      file->path);
    else if (file->kind == HELD_WRITTEN_FILE)
        obstacles_add(obstacles, "changed",
                      "%s has changed since the snapshot, and the server both reads and writes it; "
                      "make a new snapshot, with --carry if each restore may roll that file back",
                      file->path);
    else
        obstacles_add(obstacles, "changed",
                      "%s has changed since the snapshot; put the old one back, or make a new "
                      "snapshot",
                      file->path);
}

/* `cause` is errno if the host's file could not be opened, and 0 if it differs. */
static void do_without(struct job *job, struct found_file *found, int cause)
{
    const struct held_file *file = found->held;
    let_go(found);
    errno = cause;
    if (file->kind == HELD_CKSCOPE_FILE)
        found->must_be_made = true;
    else if (file->kind == HELD_STATE)
        plan_to_replace(job, found);
    else if (cause && !is_absent())
        refuse_user(job, file, "open");
    else if (cause && file->has_copy)
        plan_to_make(job, found);
    else if (!job->options.force)
        refuse_changed(job->obstacles, file, cause);
}

/* Finds a held file that must have the same content. Returns whether it is worth hashing. */
static bool find_same_size(struct job *job, struct found_file *found)
{
    const struct held_file *file = found->held;
    struct statx status;
    bool has_hash = hash_is_set(file->content.hash);
    if (!open_for_server(found, file->is_written ? R_OK | W_OK : R_OK))
        do_without(job, found, errno);
    else if (!file_status(found->content.fd, &status) || !S_ISREG(status.stx_mode) ||
             status.stx_size != file->size || (!has_hash && file->has_copy))
        do_without(job, found, 0);
    return found->content.fd >= 0 && has_hash;
}

static bool find(struct job *job, struct found_file *found)
{
    switch (found->held->kind) {
    case HELD_HOST_FILE:
    case HELD_WRITTEN_FILE:
    case HELD_CKSCOPE_FILE:
    case HELD_STATE:
        return find_same_size(job, found);
    case HELD_DELETED:
        found->must_be_made = true;
        return false;
    case HELD_ABSENT:
        if (g_file_test(found->held->path, G_FILE_TEST_EXISTS))
            plan_to_replace(job, found);
        return false;
    case HELD_LINK:
        find_name(job, found, S_IFLNK);
        return false;
    case HELD_SOCKET:
        find_name(job, found, S_IFSOCK);
        return false;
    default:
        find_any(job, found);
        return false;
    }
}

/*
 * We cannot tell whether a file that is new in a folder is the user's to keep, or would spoil what
 * is rolled back.
 */
static void check_newcomers(struct job *job, const struct holdings *holdings, const char *folder)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (!holdings_find(holdings, path) && !g_str_has_prefix(name, ".ckscope-"))
            obstacles_add(job->obstacles, "in_the_way",
                          "%s is newer than the snapshot, in a carried folder whose files the "
                          "server writes; move it away",
                          path);
    }
}

/* A write through a mapping may leave a file's stamp as it was. */
static void hash(const GPtrArray *files, const struct job_options *options)
{
    g_autoptr(GPtrArray) stamped = g_ptr_array_new();
    g_autoptr(GPtrArray) unstamped = g_ptr_array_new();
    FOR_EACH (struct found_file, found, files)
        g_ptr_array_add(found->held->is_written || options->only_checks ? unstamped : stamped,
                        &found->content);
    contents_hash(unstamped);
    contents_identify(stamped, true);
}

static bool is_same(const struct found_file *found)
{
    return !found->content.error &&
           store_hash_equal(found->content.hash, found->held->content.hash);
}

GPtrArray *restore_files_find(struct job *job, const struct holdings *holdings)
{
    GPtrArray *all = g_ptr_array_new_with_free_func(found_file_free);
    g_autoptr(GPtrArray) undecided = g_ptr_array_new();
    FOR_EACH_HELD (file, holdings) {
        struct found_file *found = g_new(struct found_file, 1);
        *found = (struct found_file){.held = file, .content = file->content};
        g_ptr_array_add(all, found);
        if (file->kind == HELD_FOLDER && file->is_written && !job->options.force)
            check_newcomers(job, holdings, file->path);
        if (!find(job, found))
            continue;
        found->awaits_hash = !job->options.force &&
                             (file->kind == HELD_HOST_FILE || file->kind == HELD_WRITTEN_FILE);
        if (found->awaits_hash)
            check_locks(job, found);
        else
            g_ptr_array_add(undecided, found);
    }
    hash(undecided, &job->options);
    FOR_EACH (struct found_file, found, undecided) {
        if (is_same(found))
            check_locks(job, found);
        else
            do_without(job, found, found->content.error);
    }
    return all;
}

void restore_files_verify(const GPtrArray *found, const struct job_options *options,
                          GPtrArray *obstacles)
{
    g_autoptr(GPtrArray) awaiting = g_ptr_array_new();
    FOR_EACH (struct found_file, each, found)
        if (each->awaits_hash)
            g_ptr_array_add(awaiting, each);
    hash(awaiting, options);
    FOR_EACH (struct found_file, each, awaiting)
        if (!is_same(each))
            refuse_changed(obstacles, each->held, false);
}
