#include "control/files/content.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "common/host.h"
#include "control/files/parallel.h"

#define PIECE (512 * KIB)
#define PIECES_PER_TASK 16
/* NOLINTNEXTLINE(misc-redundant-expression): the piece is of the format, and the buffer is not. */
_Static_assert(PIECE <= PARALLEL_BUFFER_SIZE, "a piece fits a worker's buffer");

#define REMEMBERED_MAX 16384

bool file_status(int fd, struct statx *status)
{
    return statx(fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME | STATX_MNT_ID, status) ==
           0;
}

int file_reopen(int fd, int flags)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return open(path, flags | O_CLOEXEC);
}

bool file_read_at(int fd, void *buffer, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        errno = EIO;
        ssize_t count =
            TEMP_FAILURE_RETRY(pread(fd, (char *)buffer + done, size - done, offset + done));
        if (count <= 0)
            return false;
        done += count;
    }
    return true;
}

bool file_write_at(int fd, const void *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t count =
            TEMP_FAILURE_RETRY(pwrite(fd, (const char *)bytes + done, size - done, offset + done));
        if (count < 0)
            return false;
        done += count;
    }
    return true;
}

/* Network file systems need no sync of a folder, and some refuse one. */
bool path_sync(const char *path, struct stat *status, GError **error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool synced = (fd >= 0 && fstat(fd, status) == 0 &&
                   (fsync(fd) == 0 || (S_ISDIR(status->st_mode) &&
                                       (errno == EINVAL || errno == ENOTSUP || errno == EBADF)))) ||
                  cannot_write(path, error);
    if (fd >= 0)
        close(fd);
    return synced;
}

static uint64_t nanoseconds(struct statx_timestamp time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + time.tv_nsec;
}

struct store_hash inode_identity(const struct statx *status)
{
    uint64_t facts[] = {status->stx_dev_major, status->stx_dev_minor, status->stx_ino,
                        status->stx_mask & STATX_BTIME ? nanoseconds(status->stx_btime) : 0};
    return store_hash_of(facts, sizeof facts);
}

/*
 * File times in whole seconds come from a container image, which may have made them up: another
 * image can have other bytes with the same times. So such times are trusted only on one file
 * system, until the next boot, and not through an overlay, which hides what is below it. Returns
 * false where they cannot be trusted.
 */
static bool identify_file_system(const struct statfs *system, const struct statx *status,
                                 struct store_hash *identity)
{
    struct {
        uint32_t device[2];
        fsid_t id;
        char boot[BOOT_ID_SIZE];
    } facts = {.device = {status->stx_dev_major, status->stx_dev_minor}};
    if (system->f_type == OVERLAYFS_SUPER_MAGIC)
        return false;
    facts.id = system->f_fsid;
    static __thread char boot[BOOT_ID_SIZE];
    if (!*boot)
        host_boot_id(boot);
    memcpy(facts.boot, boot, sizeof boot);
    *identity = store_hash_of(&facts, sizeof facts);
    return true;
}

/*
 * The device is left out where it can be, since each container of one image gets another. A file
 * that has just changed can change again in the same tick of its clock, and on tmpfs a write
 * through a mapping changes no time at all.
 */
struct store_hash file_stamp(int fd)
{
    struct statx status;
    struct store_hash system = {0};
    struct statfs mount;
    if (!file_status(fd, &status) || fstatfs(fd, &mount) != 0 || mount.f_type == TMPFS_MAGIC)
        return system;
    bool is_coarse = status.stx_ctime.tv_nsec == 0;
    int64_t age_ns = g_get_real_time() * NS_PER_US - (int64_t)nanoseconds(status.stx_ctime);
    if (age_ns < (is_coarse ? 2 * NS_PER_S : NS_PER_S / 10) ||
        (is_coarse && !identify_file_system(&mount, &status, &system)))
        return system;
    uint64_t facts[] = {status.stx_ino,
                        status.stx_size,
                        nanoseconds(status.stx_mtime),
                        nanoseconds(status.stx_ctime),
                        system.low,
                        system.high};
    return store_hash_of(facts, sizeof facts);
}

struct task {
    struct content *content;
    uint64_t start, end;
    struct store_hash *hashes; /* of its pieces */
};

static void hash_pieces(size_t number, void *buffer, void *tasks)
{
    const struct task *task = (struct task *)tasks + number;
    int fd = file_reopen(task->content->fd, O_RDONLY);
    bool is_read = fd >= 0;
    for (uint64_t at = task->start, i = 0; is_read && at < task->end; at += PIECE, i++) {
        size_t size = at_most(PIECE, task->end - at);
        if ((is_read = file_read_at(fd, buffer, size, at)))
            task->hashes[i] = store_hash_of(buffer, size);
    }
    if (!is_read)
        g_atomic_int_set(&task->content->error, errno);
    if (fd >= 0)
        close(fd);
}

void contents_hash(const GPtrArray *contents)
{
    g_autoptr(GArray) tasks = g_array_new(FALSE, FALSE, sizeof(struct task));
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (guint i = 0; i < contents->len; i++) {
        struct content *content = contents->pdata[i];
        struct statx status = {0};
        content->error = file_status(content->fd, &status) ? 0 : errno;
        GArray *list = g_array_sized_new(FALSE, TRUE, sizeof(struct store_hash), 1);
        g_ptr_array_add(lists, g_array_set_size(list, round_up(status.stx_size, PIECE) / PIECE));
        for (guint first = 0; first < list->len; first += PIECES_PER_TASK) {
            struct task task = {content, first * PIECE,
                                at_most((first + PIECES_PER_TASK) * PIECE, status.stx_size),
                                &g_array_index(list, struct store_hash, first)};
            g_array_append_val(tasks, task);
        }
    }
    parallel_run(tasks->len, hash_pieces, tasks->data);
    for (guint i = 0; i < contents->len; i++) {
        const GArray *list = lists->pdata[i];
        ((struct content *)contents->pdata[i])->hash =
            store_hash_of(list->data, list->len * sizeof(struct store_hash));
    }
}

/* The cache's file is a list of these, the newest last. */
struct remembered {
    struct store_hash stamp, hash;
};

static GArray *load_remembered(const char *path)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(struct remembered));
    g_autofree char *bytes = NULL;
    gsize size;
    struct stat status;
    /* Under sudo, HOME can be another user's, who must not vouch for root's files. */
    if (stat(path, &status) == 0 && status.st_uid == geteuid() &&
        g_file_get_contents(path, &bytes, &size, NULL))
        g_array_append_vals(list, bytes, size / sizeof(struct remembered));
    return list;
}

static void save_remembered(GArray *list, const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    if (list->len > REMEMBERED_MAX)
        g_array_remove_range(list, 0, list->len - REMEMBERED_MAX);
    g_mkdir_with_parents(folder, 0700);
    g_file_set_contents_full(path, list->data, list->len * sizeof(struct remembered),
                             G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL);
}

static bool recall(const GArray *list, struct content *content)
{
    for (guint i = list->len; i-- > 0;) {
        const struct remembered *known = &g_array_index(list, struct remembered, i);
        if (store_hash_equal(known->stamp, content->stamp)) {
            content->hash = known->hash;
            return true;
        }
    }
    return false;
}

void contents_identify(const GPtrArray *contents, bool remembers)
{
    static GArray *remembered;
    g_autofree char *path = g_build_filename(g_get_user_cache_dir(), "ckscope", "hashes", NULL);
    remembered = remembered ?: load_remembered(path);

    g_autoptr(GPtrArray) unknown = g_ptr_array_new();
    for (guint i = 0; i < contents->len; i++) {
        struct content *content = contents->pdata[i];
        struct store_hash before = content->stamp;
        content->stamp = file_stamp(content->fd);
        if (!hash_is_set(content->stamp) ||
            !(store_hash_equal(content->stamp, before) || recall(remembered, content)))
            g_ptr_array_add(unknown, content);
    }
    contents_hash(unknown);

    guint known = remembered->len;
    for (guint i = 0; i < unknown->len; i++) {
        const struct content *content = unknown->pdata[i];
        struct remembered new = {content->stamp, content->hash};
        if (!content->error && hash_is_set(content->stamp))
            g_array_append_val(remembered, new);
    }
    if (remembers && remembered->len > known)
        save_remembered(remembered, path);
}
