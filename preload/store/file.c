#include "preload/store/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/own_fd.h"
#include "common/write_signals.h"
#include "preload/store/io.h"

/* Private: a store file holds weights and users' prompts. */
#define OWNER_ONLY 0600

struct partial_path {
    char text[STORE_PATH_MAX + sizeof STORE_PARTIAL_SUFFIX];
};

static struct partial_path partial_path_of(const struct store_file *file)
{
    struct partial_path path;
    snprintf(path.text, sizeof path.text, "%s" STORE_PARTIAL_SUFFIX, file->path);
    return path;
}

static int error_of(long result)
{
    return result < 0 ? errno : 0;
}

/* O_NONBLOCK, because a pipe in the file's place or another's lease would hang the host. */
static int open_as(struct store_file *file, const char *path, int flags)
{
    int fd = own_fd_move_high(own_fd_create(path, flags | O_NONBLOCK | O_NOCTTY, OWNER_ONLY));
    if (fd < 0)
        return errno;
    struct statfs system;
    file->fd = fd;
    file->is_on_tmpfs = fstatfs(fd, &system) == 0 && system.f_type == TMPFS_MAGIC;
    file->is_direct = !file->is_on_tmpfs && fcntl(fd, F_SETFL, O_DIRECT) == 0;
    return file->is_direct ? 0 : error_of(fcntl(fd, F_SETFL, 0));
}

int store_file_choose_path(struct store_file *file, const char *folder, struct store_id id)
{
    int length = snprintf(file->path, sizeof file->path, "%s/" STORE_NAME_FORMAT, folder, getpid(),
                          store_id_text(id).text);
    return length < (int)sizeof file->path ? 0 : ENAMETOOLONG;
}

/* A file without a name goes with a process that is killed. NFS, for one, has no such files. */
int store_file_create(struct store_file *file, const char *folder)
{
    int error = open_as(file, folder, O_TMPFILE | O_RDWR);
    if (error != EOPNOTSUPP && error != EISDIR)
        return error;
    error = open_as(file, partial_path_of(file).text, O_CREAT | O_EXCL | O_RDWR);
    if (error != EEXIST)
        file->naming = HAS_PARTIAL_NAME;
    return error;
}

/* Renamed first, so that nobody can add a link after the caller has counted them. */
int store_file_take_over(struct store_file *file, const char *old_path)
{
    struct partial_path partial = partial_path_of(file);
    int error = error_of(rename(old_path, partial.text));
    if (error) {
        unlink(old_path);
        return error;
    }
    file->naming = HAS_PARTIAL_NAME;
    return open_as(file, partial.text, O_RDWR | O_NOFOLLOW);
}

/* ext4 takes one direct write at a time into a hole, and many at once into allocated space. */
static void allocate_data_if_it_fits(const struct store_file *file, uint64_t size)
{
    struct statfs system;
    if (file->is_direct && fstatfs(file->fd, &system) == 0 &&
        (uint64_t)system.f_bavail * system.f_bsize > size)
        store_allocate(file, 0, size);
}

int store_file_resize(struct store_file *file, const struct store_layout *layout)
{
    int error;
    WITHOUT_WRITE_SIGNALS(error = error_of(ftruncate(file->fd, layout->file_size)));
    if (!error)
        error = store_allocate(file, 0, STORE_INDEX_OFFSET + layout->index_size);
    if (!error)
        allocate_data_if_it_fits(file, layout->file_size);
    return error;
}

static int give_name(struct store_file *file)
{
    if (file->naming == HAS_PARTIAL_NAME)
        return error_of(rename(partial_path_of(file).text, file->path));
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", file->fd);
    return error_of(linkat(AT_FDCWD, link, AT_FDCWD, file->path, AT_SYMLINK_FOLLOW));
}

static int sync_folder_of(const struct store_file *file)
{
    struct partial_path folder = partial_path_of(file);
    int fd = own_fd_open(dirname(folder.text), O_RDONLY | O_DIRECTORY);
    if (fd < 0) /* a folder that several users share may be writable and not readable */
        return error_of(syscall(SYS_syncfs, file->fd));
    int error = error_of(syscall(SYS_fsync, fd));
    syscall(SYS_close, fd);
    return error == EINVAL ? 0 : error; /* some file systems cannot sync a folder, and need not */
}

int store_file_publish(struct store_file *file)
{
    int error = error_of(syscall(SYS_fsync, file->fd));
    if (!error)
        error = give_name(file);
    if (error)
        return error;
    file->naming = HAS_ITS_NAME;
    return sync_folder_of(file);
}

int store_file_open(struct store_file *file, const char *path)
{
    snprintf(file->path, sizeof file->path, "%s", path);
    file->naming = HAS_ITS_NAME;
    return open_as(file, path, O_RDONLY);
}

/*
 * Taking a lease makes this process the one to be signalled when another wants the file. Until the
 * next call undoes that, the signal is one that is ignored by default.
 */
int store_file_lease(const struct store_file *file, bool for_writing)
{
    if (fcntl(file->fd, F_SETSIG, SIGURG) != 0 ||
        fcntl(file->fd, F_SETLEASE, for_writing ? F_WRLCK : F_RDLCK) != 0)
        return errno;
    return error_of(fcntl(file->fd, F_SETOWN, 0));
}

void store_file_end_lease(const struct store_file *file)
{
    if (file->fd && file->is_on_tmpfs)
        fcntl(file->fd, F_SETLEASE, F_UNLCK);
}

void store_file_close(struct store_file *file)
{
    int fd = atomic_exchange(&file->fd, 0);
    if (fd)
        syscall(SYS_close, fd);
}

void store_file_remove(struct store_file *file)
{
    if (file->naming == HAS_PARTIAL_NAME)
        unlink(partial_path_of(file).text);
    else if (file->naming == HAS_ITS_NAME)
        unlink(file->path);
    file->naming = HAS_NO_NAME;
}
