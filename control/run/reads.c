#include "control/run/reads.h"

#include <errno.h>
#include <fcntl.h>
#include <mntent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fanotify.h>
#include <unistd.h>

#include "control/run/folders.h"
#include "control/run/isolation.h"
#include "control/run/links.h"

#define WRITES (FAN_MODIFY | FAN_CLOSE_WRITE)
#define READS (FAN_ACCESS | FAN_CLOSE_NOWRITE) /* a mapping reads without an event */
#define EVENTS (FAN_OPEN | READS | WRITES | FAN_ONDIR)
#define DELETED " (deleted)"

/*
 * Files that name a replica, as some variables do: its host, its tokens, and what NVIDIA's
 * container toolkit writes for it. Also the index of the driver's own cache.
 */
#define NO_INPUTS                                                                                  \
    "^/etc/(hosts|hostname|resolv\\.conf|machine-id)$|"                                            \
    "/secrets/(kubernetes\\.io|(pods\\.)?eks\\.amazonaws\\.com|azure/tokens)/|"                    \
    "/etc/ld\\.so\\.conf\\.d(/|$)|/10-container\\.conf$|/\\.nv/ComputeCache/"

struct read {
    uint64_t events;
    ino_t inode;   /* as first seen; 0 for a source that only its bytecode stands for */
    bool is_older; /* a file that was there before the start */
};

struct reads {
    int queue;
    int64_t began_ns;
    bool has_lost;
    GHashTable *by_path; /* struct read * */
    GHashTable *written; /* the inodes, whatever they are called later */
};

static bool has_files(const struct mntent *mount)
{
    static const char *const others[] = {
        "proc",    "sysfs",    "devtmpfs",  "devpts",      "cgroup",    "cgroup2", "mqueue",
        "autofs",  "nsfs",     "bpf",       "securityfs",  "pstore",    "tracefs", "debugfs",
        "fusectl", "configfs", "selinuxfs", "binfmt_misc", "hugetlbfs", NULL};
    return !g_strv_contains(others, mount->mnt_type) && !g_str_equal(mount->mnt_dir, "/dev") &&
           !g_str_equal(mount->mnt_dir, SHARED_MEMORY) &&
           !g_str_has_prefix(mount->mnt_dir, "/proc/");
}

/* A mount that is covered, or closed to root, is closed to the server too. */
static bool mark_mounts(int queue, GError **error)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    bool is_marked = true;
    for (const struct mntent *mount; is_marked && (mount = getmntent(mounts));)
        is_marked = !has_files(mount) ||
                    fanotify_mark(queue, FAN_MARK_ADD | FAN_MARK_MOUNT, EVENTS, AT_FDCWD,
                                  mount->mnt_dir) == 0 ||
                    access(mount->mnt_dir, R_OK) != 0 ||
                    fail(error, "fanotify cannot tell what is read in %s", mount->mnt_dir);
    endmntent(mounts);
    return is_marked;
}

struct reads *reads_begin(GError **error)
{
    int queue = fanotify_init(FAN_CLASS_NOTIF | FAN_CLOEXEC | FAN_NONBLOCK | FAN_UNLIMITED_QUEUE,
                              O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (queue < 0) {
        (void)fail(error, "fanotify cannot tell which files the server reads: %s",
                   g_strerror(errno));
        return NULL;
    }
    struct reads *reads = g_new(struct reads, 1);
    *reads = (struct reads){
        .queue = queue,
        .began_ns = g_get_real_time() * NS_PER_US,
        .by_path = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .written = g_hash_table_new(NULL, NULL),
    };
    if (!mark_mounts(queue, error))
        g_clear_pointer(&reads, reads_end);
    return reads;
}

void reads_end(struct reads *reads)
{
    close(reads->queue);
    g_hash_table_unref(reads->by_path);
    g_hash_table_unref(reads->written);
    g_free(reads);
}

/*
 * Python only looks at the date of a source whose bytecode it has. That is in __pycache__ beside
 * the source, or has the source's whole folder below PYTHONPYCACHEPREFIX. NULL if there is none.
 */
static char *source_of_bytecode(const char *path)
{
    if (!g_str_has_suffix(path, ".pyc"))
        return NULL;
    const char *name = basename(path), *cache = strstr(path, "/__pycache__/");
    const char *end = cache ?: name - 1;
    for (const char *start = path; start < end; start = cache ? end : strchr(start + 1, '/')) {
        g_autofree char *source = g_strdup_printf("%.*s/%.*s.py", (int)(end - start), start,
                                                  (int)strcspn(name, "."), name);
        if (access(source, F_OK) == 0)
            return g_steal_pointer(&source);
    }
    return NULL;
}

static void *key_of(const struct stat *status)
{
    return GSIZE_TO_POINTER(status->st_ino ^ status->st_dev << 40);
}

static void take_event(struct reads *reads, const struct fanotify_event_metadata *event)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", event->fd);
    g_autofree char *path = g_file_read_link(link, NULL);
    struct stat status;
    if (!path || fstat(event->fd, &status) != 0)
        return;
    /* A file that is merely open for writing, as NumPy maps one, is still an input. */
    bool is_older = !is_since(status.st_mtim, reads->began_ns);
    if (event->mask & FAN_MODIFY || (event->mask & FAN_CLOSE_WRITE && !is_older))
        g_hash_table_add(reads->written, key_of(&status));
    if (g_str_has_suffix(path, DELETED))
        path[strlen(path) - strlen(DELETED)] = '\0';
    g_autofree char *source = source_of_bytecode(path);
    if (source && event->mask & WRITES)
        return;
    struct read *read = g_hash_table_lookup(reads->by_path, source ?: path);
    if (!read) {
        read = g_memdup2(&(struct read){.inode = source ? 0 : status.st_ino}, sizeof *read);
        read->is_older = is_older && S_ISREG(status.st_mode);
        g_hash_table_insert(reads->by_path, g_strdup(source ?: path), read);
    }
    read->events |= event->mask;
}

void reads_add_named(struct reads *reads, const char *command)
{
    g_auto(GStrv) words = g_strsplit_set(command ?: "", NEVER_IN_A_PATH "@|&", -1);
    for (char **word = words; *word; word++) {
        g_autofree char *path = realpath(*word, NULL);
        struct stat status;
        if (path && stat(path, &status) == 0 && !is_since(status.st_mtim, reads->began_ns) &&
            !g_hash_table_contains(reads->by_path, path))
            g_hash_table_insert(reads->by_path, g_steal_pointer(&path), g_new0(struct read, 1));
    }
}

/* An event whose file cannot be opened, as after its deletion on NFS, fails the read and is gone.
 */
void reads_collect(struct reads *reads)
{
    struct fanotify_event_metadata events[256];
    for (ssize_t size; (size = read(reads->queue, events, sizeof events)) > 0 || errno != EAGAIN;) {
        reads->has_lost |= size < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOMEM);
        for (const struct fanotify_event_metadata *event = events; FAN_EVENT_OK(event, size);
             event = FAN_EVENT_NEXT(event, size)) {
            reads->has_lost |= event->fd < 0;
            if (event->pid != getpid())
                take_event(reads, event);
            close(event->fd);
        }
    }
}

static bool is_below_any(const char *path, char **folders)
{
    for (; *folders; folders++)
        if (g_str_has_prefix(path, *folders) && strchr("/", path[strlen(*folders)]))
            return true;
    return false;
}

/* A snapshot has rules of its own for these: a log, or a database. */
static void forget_files_open_for_writing(struct reads *reads, pid_t server)
{
    g_autoptr(GArray) tree = process_tree(server);
    for (guint i = 0; i < tree->len; i++) {
        pid_t pid = g_array_index(tree, struct process_stat, i).pid;
        g_autoptr(GArray) files = process_open_files(pid);
        for (guint k = 0; k < files->len; k++) {
            const struct open_file *file = &g_array_index(files, struct open_file, k);
            g_autofree char *link = g_strdup_printf("/proc/%d/fd/%d", pid, file->fd);
            struct stat opened_as;
            if (lstat(link, &opened_as) == 0 && opened_as.st_mode & S_IWUSR)
                g_hash_table_remove(reads->by_path, file->path);
        }
    }
}

/* Its date alone may be made up, and its ctime also changes with a new name. */
static bool has_changed(const struct reads *reads, const struct read *read, const struct stat *now)
{
    return (read->inode && read->inode != now->st_ino && is_since(now->st_ctim, reads->began_ns)) ||
           (is_since(now->st_mtim, reads->began_ns) && is_since(now->st_ctim, reads->began_ns));
}

static GArray *refuse_change(const char *path, GError **error)
{
    (void)fail(error, "%s changed while the server started", path);
    return NULL;
}

GArray *reads_list_inputs(struct reads *reads, pid_t server, char **apart, char **words,
                          GError **error)
{
    reads_collect(reads);
    if (reads->has_lost) {
        (void)fail(error, "fanotify has lost some of what the server read");
        return NULL;
    }
    forget_files_open_for_writing(reads, server);
    g_autoptr(GRegex) no_inputs = g_regex_new(NO_INPUTS, G_REGEX_RAW, 0, NULL);
    g_autoptr(GArray) inputs = inputs_new();
    g_autoptr(GPtrArray) listed = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter all;
    g_hash_table_iter_init(&all, reads->by_path);
    for (void *path, *value; g_hash_table_iter_next(&all, &path, &value);) {
        const struct read *read = value;
        struct stat now;
        if (is_below_any(path, apart) || g_regex_match(no_inputs, path, 0, NULL))
            continue;
        bool is_compiled = is_compilers_path(path);
        if (stat(path, &now) != 0) {
            if (read->is_older && !is_compiled && !(read->events & WRITES))
                return refuse_change(path, error);
            continue;
        }
        if (S_ISDIR(now.st_mode) && read->events & FAN_ACCESS)
            g_ptr_array_add(listed, g_strdup(path));
        bool is_own = g_hash_table_contains(reads->written, key_of(&now));
        if (!S_ISREG(now.st_mode) || (is_own && (is_compiled || !(read->events & READS))))
            continue;
        if (!is_own && !is_compiled && has_changed(reads, read, &now))
            return refuse_change(path, error);
        inputs_add(inputs, INPUT_FILE, path, NULL);
    }
    folders_find(inputs, listed, words, reads->began_ns);
    g_autofree char *moved = links_find(inputs, listed, words, reads->began_ns);
    return moved ? refuse_change(moved, error) : g_steal_pointer(&inputs);
}
