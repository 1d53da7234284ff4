#include "control/server/stock.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/major.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/sysfile.h"
#include "control/server/file_survey.h"
#include "control/server/watches.h"

#define NVIDIA_MAJOR 195
#define TUN_MINOR 200
#define MQUEUE_MAGIC 0x19800202

/* One process while its stock is taken. */
struct holder {
    struct stock *stock;
    struct file_survey *survey;
    const struct process_stat *process;
    const GArray *tree;
    bool is_root;
    const struct rank *rank; /* or NULL */
    const struct rights *user;
    GHashTable *shared_inodes; /* of the whole tree, that are counted already */
};

#define refuse(holder, id, format, ...)                                                            \
    obstacles_add((holder)->stock->obstacles, id, "pid %d (%s) " format, (holder)->process->pid,   \
                  (holder)->process->name, ##__VA_ARGS__)

static void add_external(struct stock *stock, char *key)
{
    if (g_ptr_array_find_with_equal_func(stock->externals, key, g_str_equal, NULL))
        g_free(key);
    else
        g_ptr_array_add(stock->externals, key);
}

/* A rank gives up the GPU's files in its checkpoint, but not those that NVML has opened. */
static void meet_gpu_file(const struct holder *holder)
{
    if (!holder->rank)
        refuse(holder, "gpu_file",
               "holds the GPU's files and cannot be checkpointed, as happens to a user of NVML and "
               "to a child forked after CUDA started; end it, start workers with 'spawn', or fork "
               "them earlier");
    else if (holder->rank->state == RANK_CHECKPOINTED)
        refuse(holder, "gpu_file",
               "still holds a file of the GPU after its checkpoint, as NVML does with some "
               "drivers; have it call nvmlShutdown first");
}

/* /dev/null and its like, which are opened again by their paths. */
static bool is_plain_device(const struct statx *status)
{
    return status->stx_rdev_major == MEM_MAJOR;
}

static bool is_terminal(const struct statx *status)
{
    unsigned major = status->stx_rdev_major;
    return major == TTY_MAJOR || major == TTYAUX_MAJOR ||
           (major >= UNIX98_PTY_SLAVE_MAJOR &&
            major < UNIX98_PTY_SLAVE_MAJOR + UNIX98_PTY_MAJOR_COUNT);
}

static void meet_device(const struct holder *holder, const struct statx *status, const char *path,
                        int fd)
{
    bool is_character = S_ISCHR(status->stx_mode);
    if (is_character && is_terminal(status)) {
        bool is_stream = holder->is_root && fd >= 0 && fd <= STDERR_FILENO;
        if (is_stream)
            add_external(
                holder->stock,
                g_strdup_printf("tty[%jx:%jx]",
                                (uintmax_t)makedev(status->stx_rdev_major, status->stx_rdev_minor),
                                (uintmax_t)makedev(status->stx_dev_major, status->stx_dev_minor)));
        return;
    }
    bool is_tun = status->stx_rdev_major == MISC_MAJOR && status->stx_rdev_minor == TUN_MINOR;
    if (!is_character || !is_tun)
        refuse(holder, "device", "holds the device %s, which CRIU cannot save; have it close that",
               path);
}

/* CRIU asks about a Unix socket only if its peer is outside, so every one can be named. */
static void meet_socket(const struct holder *holder, const struct statx *status, const char *link,
                        int fd)
{
    char protocol[32] = "";
    getxattr(link, "system.sockprotoname", protocol, sizeof protocol - 1);
    struct held_socket socket = {status->stx_ino, holder->process->pid, fd};
    g_array_append_val(holder->stock->sockets, socket);
    if (g_str_has_prefix(protocol, "UNIX"))
        add_external(holder->stock, g_strdup_printf("unix[%" PRIu64 "]", socket.inode));
    else if (!g_regex_match_simple("^($|TCP|UDP|RAW|PING|NETLINK|PACKET)", protocol, 0, 0))
        refuse(holder, "socket", "holds a socket of %s, which CRIU cannot save; have it close that",
               protocol);
}

static bool is_denied_io_uring(pid_t pid)
{
    g_autoptr(GArray) mappings = process_mappings(pid);
    struct setup setup = {0};
    if (mappings)
        setup_read(pid, mappings, &setup);
    setup_clear(&setup);
    return setup.denies_io_uring;
}

static void meet_anonymous(const struct holder *holder, const char *kind, const char *info)
{
    static const char *const unsupported[] = {"[userfaultfd]", "[perf_event]", "bpf-prog", NULL};
    if (g_str_equal(kind, "[io_uring]"))
        refuse(holder, "io_uring", "uses io_uring, which CRIU cannot save; %s",
               is_denied_io_uring(holder->process->pid)
                   ? "it goes round libc, so turn it off in the library that uses it"
                   : "start the server with the preload and CKSCOPE_IO_URING=0, so that its "
                     "libraries do without");
    else if (g_strv_contains(unsupported, kind))
        refuse(holder, "kernel_object", "holds a %s, which CRIU cannot save; have it close that",
               kind);
    else if (g_str_equal(kind, "inotify") && info)
        watches_find(info, holder->stock->watched);
}

static void meet_proc_file(const struct holder *holder, const char *path)
{
    pid_t about = sysfile_number(path + strlen("/proc/"));
    bool comes_back = about < 0;
    for (guint i = 0; i < holder->tree->len; i++)
        comes_back |= g_array_index(holder->tree, struct process_stat, i).pid == about &&
                      g_file_test(path, G_FILE_TEST_EXISTS);
    if (!comes_back && process_shares_namespace(holder->process->pid, "mnt"))
        refuse(holder, "proc_file",
               "holds %s, of a process or thread that will not come back; have it close that",
               path);
}

static bool is_nameless_memory(const char *path)
{
    return g_str_has_prefix(path, "/memfd:") || g_str_equal(path, "/dev/zero (deleted)") ||
           g_str_equal(path, "/anon_hugepage (deleted)");
}

static bool is_message_queue(const char *link)
{
    struct statfs system;
    return statfs(link, &system) == 0 && system.f_type == MQUEUE_MAGIC;
}

/* `link` is in the process's fd/ or map_files/, or is its cwd. */
static void meet(const struct holder *holder, const char *link, struct file_use use)
{
    g_autofree char *path = g_file_read_link(link, NULL);
    struct statx status;
    if (path && use.fd >= 0 && g_str_has_prefix(path, "/proc/"))
        meet_proc_file(holder, path);
    if (!path || statx(AT_FDCWD, link, 0, STATX_BASIC_STATS | STATX_MNT_ID, &status) != 0)
        return;
    bool is_of_gpu = path_is_gpu_file(path) ||
                     (S_ISCHR(status.stx_mode) && status.stx_rdev_major == NVIDIA_MAJOR);
    /* A rank keeps the stand-in driver's devices, which are memfds. */
    if (is_of_gpu && !(holder->rank && is_nameless_memory(path))) {
        meet_gpu_file(holder);
    } else if (g_str_has_prefix(path, "anon_inode:")) {
        meet_anonymous(holder, path + strlen("anon_inode:"), use.info);
    } else if (g_str_has_prefix(path, "socket:") && use.fd >= 0) {
        meet_socket(holder, &status, link, use.fd);
    } else if (S_ISBLK(status.stx_mode) ||
               (S_ISCHR(status.stx_mode) && !is_plain_device(&status))) {
        meet_device(holder, &status, path, use.fd);
    } else if (is_nameless_memory(path)) {
        if (g_hash_table_add(holder->shared_inodes, GSIZE_TO_POINTER(status.stx_ino)))
            holder->stock->shared_bytes += status.stx_blocks * S_BLKSIZE;
    } else if (g_str_has_prefix(path, "/SYSV")) {
        if (process_shares_namespace(holder->process->pid, "ipc"))
            refuse(holder, "system_v_memory",
                   "has System V shared memory of the host's, which would not come back; start the "
                   "server under 'unshare --ipc'");
    } else if (use.fd >= 0 && S_ISREG(status.stx_mode) && is_message_queue(link)) {
        refuse(holder, "kernel_object",
               "holds the message queue %s, which CRIU cannot save; have it close that", path);
    } else if (g_path_is_absolute(path) && !g_str_equal(path, "/[aio] (deleted)")) {
        use.user = holder->user;
        file_survey_add(holder->survey, link, path, &status, use);
    }
}

static void meet_process(struct holder *holder)
{
    pid_t pid = holder->process->pid;
    holder->user = holdings_add_user(holder->stock->holdings, process_rights(pid));
    file_survey_add_process(holder->survey, pid);

    g_autofree char *folder = g_strdup_printf("/proc/%d/cwd", pid);
    meet(holder, folder, (struct file_use){.fd = -1});

    g_autoptr(GArray) files = process_open_files(pid);
    for (guint i = 0; i < files->len; i++) {
        int fd = g_array_index(files, struct open_file, i).fd;
        g_autofree char *link = g_strdup_printf("/proc/%d/fd/%d", pid, fd);
        g_autofree char *name = g_strdup_printf("fdinfo/%d", fd);
        g_autofree char *info = process_read(pid, name, NULL);
        meet(holder, link, (struct file_use){.fd = fd, .info = info});
    }

    g_autoptr(GArray) mappings = process_mappings(pid);
    for (guint i = 0; mappings && i < mappings->len; i++) {
        const struct mapping *mapping = &g_array_index(mappings, struct mapping, i);
        if (!g_path_is_absolute(mapping->path))
            continue;
        g_autofree char *link = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid,
                                                mapping->start, mapping->end);
        struct stat opened_as;
        bool can_write = mapping->permissions[3] == 's' && lstat(link, &opened_as) == 0 &&
                         opened_as.st_mode & S_IWUSR;
        meet(holder, link, (struct file_use){.fd = -1, .maps = true, .maps_to_write = can_write});
    }
}

struct stock *stock_take(const struct server *server, char **carried)
{
    struct stock *stock = g_new(struct stock, 1);
    *stock = (struct stock){
        .holdings = holdings_new(),
        .obstacles = obstacles_new(),
        .externals = g_ptr_array_new_with_free_func(g_free),
        .watched = g_ptr_array_new_with_free_func(g_free),
        .sockets = g_array_new(FALSE, FALSE, sizeof(struct held_socket)),
    };
    struct file_survey *survey = file_survey_begin(server->root.pid);
    g_autoptr(GHashTable) shared_inodes = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) tree = process_tree(server->root.pid);
    for (guint i = 0; i < tree->len; i++) {
        struct holder holder = {stock,
                                survey,
                                &g_array_index(tree, struct process_stat, i),
                                .tree = tree,
                                .is_root = i == 0,
                                .shared_inodes = shared_inodes};
        FOR_EACH_RANK (rank, server)
            if (rank->process.pid == holder.process->pid)
                holder.rank = rank;
        meet_process(&holder);
    }
    file_survey_end(survey, server, carried, stock);
    return stock;
}

void stock_free(struct stock *stock)
{
    g_clear_pointer(&stock->holdings, holdings_free);
    g_ptr_array_unref(stock->obstacles);
    g_ptr_array_unref(stock->externals);
    g_ptr_array_unref(stock->watched);
    g_array_unref(stock->sockets);
    g_free(stock);
}
