#include "control/server/store_files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/host.h"
#include "common/store/receipt.h"

#define LOCK_TRIES 100

static void clear_file(void *data)
{
    struct rank_store_file *file = data;
    g_free(file->path);
    g_free(file->our_path);
    g_clear_pointer(&file->user, rights_free);
    close(file->root);
    if (file->link_target >= 0)
        close(file->link_target);
}

static bool read_receipt(int memory, const struct mapping *mapping, struct store_receipt *receipt)
{
    if (pread(memory, receipt, sizeof *receipt, mapping->start) != sizeof *receipt ||
        memcmp(receipt->magic, STORE_RECEIPT_MAGIC, sizeof receipt->magic) != 0)
        return false;
    receipt->path[sizeof receipt->path - 1] = '\0';
    g_autofree char *ending = g_strdup_printf("-%s.store", store_id_text(receipt->header.id).text);
    return g_path_is_absolute(receipt->path) && g_str_has_suffix(receipt->path, ending);
}

/* Neighbouring receipts show as one mapping. */
static void add_receipts(pid_t pid, int memory, struct mapping rest, GArray *files)
{
    struct store_receipt receipt;
    for (; rest.start < rest.end; rest.start += host_page_size()) {
        if (!read_receipt(memory, &rest, &receipt))
            continue;
        g_autofree char *root = process_path(pid, "/");
        struct rank_store_file file = {.path = g_strdup(receipt.path),
                                       .link_target = -1,
                                       .header = receipt.header,
                                       .awaits_arrival = receipt.awaits_arrival != 0};
        file.root = open(root, O_PATH | O_CLOEXEC);
        file.our_path = g_strdup_printf("/proc/self/fd/%d%s", file.root, file.path);
        g_array_append_val(files, file);
    }
}

GArray *store_files_of(pid_t pid)
{
    GArray *files = g_array_new(FALSE, FALSE, sizeof(struct rank_store_file));
    g_array_set_clear_func(files, clear_file);
    g_autoptr(GArray) mappings = process_mappings(pid);
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", pid);
    int memory = open(path, O_RDONLY | O_CLOEXEC);
    if (memory < 0)
        return files;
    for (guint i = 0; mappings && i < mappings->len; i++) {
        const struct mapping *mapping = &g_array_index(mappings, struct mapping, i);
        if (!*mapping->path && g_str_equal(mapping->permissions, "r--p") &&
            mapping->end - mapping->start <= MIB)
            add_receipts(pid, memory, *mapping, files);
    }
    close(memory);
    return files;
}

static const char *find_fault(const struct rank_store_file *file, int fd)
{
    struct stat status;
    struct store_header header = {0};
    if (fd < 0 || fstat(fd, &status) != 0 || pread(fd, &header, sizeof header, 0) < 0)
        return errno == ENOENT ? "is missing" : "cannot be read";
    if (store_header_check(&header, status.st_size) == STORE_IS_SHORT)
        return "is cut short";
    return memcmp(&header, &file->header, sizeof header) != 0
               ? "is damaged, or of another checkpoint"
               : NULL;
}

int rank_store_file_open(const struct rank_store_file *file, const char *path, GError **error)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    const char *fault = find_fault(file, fd);
    if (!fault)
        return fd;
    if (fd >= 0)
        close(fd);
    (void)fail(error, "the store file %s %s; put it back and try again",
               path == file->our_path ? file->path : path, fault);
    return -1;
}

static bool is_link(const struct rank_store_file *file)
{
    return g_file_test(file->our_path, G_FILE_TEST_IS_SYMLINK);
}

static bool leads_to(const struct rank_store_file *file, const char *target)
{
    g_autofree char *now = g_file_read_link(file->our_path, NULL);
    return g_strcmp0(now, target) == 0;
}

/*
 * Another restore may lock the file exclusively for a moment. If the lock lasts, the file is used
 * without ours.
 */
static void share_lock(int fd)
{
    for (int i = 0; i < LOCK_TRIES && flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
         i++)
        g_usleep(1000);
}

/* A link to another copy of the snapshot, or a copy of the file that was cut off. */
static bool is_stale(const struct rank_store_file *file, const char *target)
{
    if (is_link(file))
        return !leads_to(file, target);
    int fd = open(file->our_path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    bool has_fault = (fd >= 0 || errno != ENOENT) && find_fault(file, fd);
    if (fd >= 0)
        close(fd);
    return has_fault;
}

/* On another host the store's folder may be missing. The process's next checkpoint needs it too. */
static bool make_link(const struct rank_store_file *file, const char *target)
{
    g_autofree char *folder = g_path_get_dirname(file->our_path);
    return g_mkdir_with_parents(folder, 0700) == 0 &&
           (!is_stale(file, target) || unlink(file->our_path) == 0 || errno == ENOENT) &&
           (symlink(target, file->our_path) == 0 || errno == EEXIST);
}

bool rank_store_file_link(struct rank_store_file *file, const char *target, pid_t pid,
                          GError **error)
{
    if ((file->link_target = rank_store_file_open(file, target, error)) < 0)
        return false;
    share_lock(file->link_target);
    file->user = process_rights(pid);
    /* A copy made by root is root's. On a read-only volume this fails, and need not matter. */
    if (file->user->uid != geteuid())
        (void)!fchown(file->link_target, file->user->uid, -1);
    return AS_USER(file->user, make_link(file, target)) ||
           fail(error,
                "the server's user cannot make the link %s, by which it finds its store file (%s); "
                "give that user the right to",
                file->path, g_strerror(errno));
}

void rank_store_file_unlink(struct rank_store_file *file)
{
    if (file->link_target < 0)
        return;
    flock(file->link_target, LOCK_UN);
    /* Other errors mean nothing: NFS refuses an exclusive lock on a file opened for reading. */
    bool is_needed = flock(file->link_target, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (!is_needed && is_link(file))
        AS_USER(file->user, unlink(file->our_path));
    close(file->link_target);
    file->link_target = -1;
}

static void remove_file(const struct rank_store_file *file, bool unless_linked)
{
    int fd = is_link(file) ? -1 : rank_store_file_open(file, file->our_path, NULL);
    if (fd < 0)
        return;
    struct stat status;
    if (fstat(fd, &status) == 0 && (status.st_nlink == 1 || !unless_linked))
        unlink(file->our_path);
    close(fd);
}

void store_files_remove(const GArray *files, bool unless_linked)
{
    for (guint i = 0; i < files->len; i++)
        remove_file(&g_array_index(files, struct rank_store_file, i), unless_linked);
}
