#include "control/snapshot/dump.h"

#include <netinet/tcp.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "control/criu/criu.h"
#include "control/criu/image_sockets.h"
#include "control/files/scratch.h"
#include "control/job/move.h"
#include "control/server/addresses.h"
#include "control/server/cpu.h"
#include "control/server/pids.h"
#include "control/snapshot/host_memory.h"
#include "control/snapshot/snapshot_check.h"

/* For the deleted files of a tree with mounts of its own, which are left to CRIU. */
#define LARGEST_DELETED_FILE "64M"

/*
 * The server runs until CRIU freezes it, and may just then open a file or socket that CRIU was not
 * told of.
 */
#define TRIES 3

struct dump {
    struct job *job;
    struct snapshot_folder *folder;
    struct manifest *manifest;
    char *images;
    struct criu_run *run;
    struct stock *before; /* what CRIU was told of */
    GArray *clients;      /* int: our own fds of the connections to the outside */
};

static bool is_told_by_content(const struct held_file *file)
{
    return file->kind == HELD_HOST_FILE || file->kind == HELD_CKSCOPE_FILE ||
           (file->kind == HELD_STATE && !file->is_written);
}

static void identify(const struct holdings *holdings)
{
    g_autoptr(GPtrArray) contents = g_ptr_array_new();
    FOR_EACH_HELD (file, holdings)
        if (is_told_by_content(file))
            g_ptr_array_add(contents, &file->content);
    contents_identify(contents, true);
}

void dump_prepare(const struct stock *stock)
{
    identify(stock->holdings);
}

/* A write through a mapping may leave a file's times as they were, so such files get no stamp. */
static bool hash_files(const struct holdings *holdings, GError **error)
{
    g_autoptr(GPtrArray) written = g_ptr_array_new();
    FOR_EACH_HELD (file, holdings)
        if (file->kind == HELD_WRITTEN_FILE)
            g_ptr_array_add(written, &file->content);
    contents_hash(written);
    identify(holdings);
    FOR_EACH_HELD (file, holdings)
        if (file->content.error)
            return fail(error, "cannot read %s, which the server holds: %s", file->path,
                        g_strerror(file->content.error));
    return true;
}

static struct stock *take_stock(struct job *job, GError **error)
{
    if (!move_has_same_ranks(job->server, RANK_CHECKPOINTED, error))
        return NULL;
    g_autoptr(Stock) stock = stock_take(job->server, job->options.carried);
    obstacles_move(job->obstacles, stock->obstacles);
    return job_has_no_obstacle(job, error) ? g_steal_pointer(&stock) : NULL;
}

static bool give_way(struct dump *dump, GError **error)
{
    dump->run->was_overtaken = true;
    return fail(error, CRIU_OVERTAKEN);
}

/* CRIU would put a file that was deleted since `before` back as root, and under its old name. */
static bool has_no_surprise(struct dump *dump, const struct stock *frozen, GError **error)
{
    FOR_EACH (char, key, frozen->externals) {
        if (g_str_has_prefix(key, "file[") &&
            !g_ptr_array_find_with_equal_func(dump->before->externals, key, g_str_equal, NULL))
            return give_way(dump, error);
    }
    return true;
}

static void hold_client(struct dump *dump, const struct stock *frozen, uint32_t inode)
{
    for (guint i = 0; i < frozen->sockets->len; i++) {
        const struct held_socket *socket = &g_array_index(frozen->sockets, struct held_socket, i);
        if (socket->inode != inode)
            continue;
        int process = syscall(SYS_pidfd_open, socket->pid, 0);
        int fd = syscall(SYS_pidfd_getfd, process, socket->fd, 0);
        close(process);
        g_array_append_val(dump->clients, fd);
        return;
    }
}

/* CRIU ends a connection without a word, and its client would wait for an answer. */
static void release_clients(struct dump *dump, bool has_server_ended)
{
    for (guint i = 0; i < dump->clients->len; i++) {
        int fd = g_array_index(dump->clients, int, i), off = TCP_REPAIR_OFF_NO_WP;
        if (has_server_ended) {
            setsockopt(fd, IPPROTO_TCP, TCP_REPAIR, &off, sizeof off);
            setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
        }
        close(fd);
    }
    g_array_set_size(dump->clients, 0);
}

static bool note_sockets(struct dump *dump, const struct image_files *image, struct stock *frozen,
                         GError **error)
{
    g_autoptr(GStrvBuilder) listeners = g_strv_builder_new();
    const struct rights *user = frozen->holdings->users->pdata[0];
    FOR_EACH_IMAGE_FILE (file, image) {
        g_autofree char *listener = image_socket_listener(file);
        g_autofree char *path = image_socket_path(file);
        if (image_socket_awaits_accept(image, file))
            return give_way(dump, error);
        if (path && !g_file_test(path, G_FILE_TEST_EXISTS))
            return fail(error,
                        "the server's socket %s has been renamed, and would come back under that "
                        "old name; have it bind the socket under its final one",
                        path);
        if (listener)
            g_strv_builder_add(listeners, listener);
        if (path)
            holdings_add_socket(frozen->holdings, path, user);
        if (file->inet && image_socket_leads_outside(image, file))
            hold_client(dump, frozen, file->inet->inode);
        else if (!image_socket_hold_back(image, file, error))
            return false;
    }
    dump->manifest->listeners = g_strv_builder_end(listeners);
    return true;
}

/* Without privileges, nothing could be written into the restored processes. */
static bool move_memory(const struct dump *dump, GError **error)
{
    struct job *job = dump->job;
    if (criu_has_option(job, "unprivileged"))
        return true;
    uint64_t before = criu_image_bytes(dump->images);
    job_trace_stage(job->trace, STAGE_HOST_MEMORY);
    if (!host_memory_save(dump->folder->partial, error))
        return false;
    job_trace_set_bytes(job->trace, before - criu_image_bytes(dump->images));
    job_trace_stage(job->trace, STAGE_SAVE);
    return true;
}

static bool save(struct dump *dump, GError **error)
{
    struct job *job = dump->job;
    struct manifest *manifest = dump->manifest;
    g_autoptr(Stock) frozen = take_stock(job, error);
    if (!frozen || !has_no_surprise(dump, frozen, error))
        return false;
    g_autoptr(ImageFiles) image = image_files_read(dump->images);
    if (image && !note_sockets(dump, image, frozen, error))
        return false;
    if (!image && snapshot_shares_our_host(job->server))
        return fail(error, "the open files in this CRIU's image cannot be read; use CRIU 4.2");

    pids_of_tree(job->server->root.pid, manifest->ids);
    manifest->cpu_features = cpu_features();
    manifest->addresses = host_addresses();
    manifest->criu_options = criu_options_for_restore(job, dump->run);
    manifest->holdings = g_steal_pointer(&frozen->holdings);
    return hash_files(manifest->holdings, error) &&
           snapshot_folder_add_copies(dump->folder, manifest->holdings, job, error) &&
           move_memory(dump, error) &&
           snapshot_folder_commit(dump->folder, manifest, job->server, error);
}

/* At post-dump the image is whole and the tree still frozen. If this fails, CRIU lets it run on. */
static bool on_hook(const char *hook, void *data, GError **error)
{
    struct dump *dump = data;
    struct job *job = dump->job;
    if (!g_str_equal(hook, "post-dump"))
        return true;
    job_trace_set_bytes(job->trace, criu_image_bytes(dump->images));
    job_trace_stage(job->trace, STAGE_SAVE);
    job_progress(job, "syncing");
    if (!save(dump, error))
        return false;
    job_trace_stage(job->trace, STAGE_CRIU_EXIT);
    return true;
}

static void add_options(struct criu_run *run, const struct job *job, const struct stock *stock)
{
    const struct process_stat *root = &job->server->root;
    criu_add(run, "--tree=%d", root->pid);
    criu_add(run, "--timeout=%d", (int)(round_up(job->options.timeout_ns, NS_PER_S) / NS_PER_S));
    criu_add(run, "--ghost-limit=" LARGEST_DELETED_FILE);
    criu_add(run, "--file-locks");
    criu_add(run, "--cpu-cap=fpu,ins");
    if (job->options.leave_running)
        criu_add(run, "--leave-running");
    if (!snapshot_shares_our_host(job->server))
        return;

    /* A connection that is kept has both ends frozen, so no firewall need hold its packets. */
    criu_add(run, "--tcp-established");
    criu_add(run, "--network-lock=skip");
    criu_add(run, "--skip-in-flight");
    if (root->session != root->pid)
        criu_add(run, "--shell-job");
    FOR_EACH (char, key, stock->externals)
        criu_add(run, "--external=%s", key);
    FOR_EACH (char, path, stock->watched)
        criu_add(run, "--irmap-scan-path=%s", path);
}

/* CRIU fails on a rank that starts or ends beneath it, and its own words do not say so. */
static void blame_changed_ranks(struct server *server, GError **failure)
{
    GError *change = NULL;
    if (!move_has_same_ranks(server, RANK_CHECKPOINTED, &change)) {
        g_clear_error(failure);
        g_propagate_error(failure, change);
    }
}

static bool try_dump(struct dump *dump, bool is_last, bool *was_overtaken, GError **error)
{
    struct job *job = dump->job;
    g_autoptr(Stock) stock = dump->before = take_stock(job, error);
    if (!stock)
        return false;
    g_autofree char *log = g_build_filename(dump->folder->path, SNAPSHOT_LOG, NULL);
    g_autoptr(CriuRun) run = dump->run = criu_run_new("dump", dump->images);
    run->bytes = server_host_bytes(job->server);
    run->log_to = log;
    run->may_be_repeated = !is_last;
    run->on_hook = on_hook;
    run->data = dump;
    add_options(run, job, stock);
    bool done = criu_run(job, run, error);
    if (!done && server_has_live_rank(job->server))
        blame_changed_ranks(job->server, error);
    release_clients(dump, done && !server_has_live_rank(job->server));
    *was_overtaken = run->was_overtaken;
    return done;
}

bool dump_tree(struct job *job, struct snapshot_folder *folder, struct manifest *manifest,
               GError **error)
{
    g_autofree char *images = g_build_filename(folder->partial, SNAPSHOT_IMAGES, NULL);
    g_autoptr(GArray) clients = g_array_new(FALSE, FALSE, sizeof(int));
    struct dump dump = {job, folder, manifest, images, .clients = clients};
    for (int try = 1;; try++) {
        bool was_overtaken = false;
        job_trace_stage(job->trace, STAGE_CRIU_DUMP);
        if (try_dump(&dump, try == TRIES, &was_overtaken, error))
            return true;
        if (!was_overtaken || try == TRIES)
            return false;
        g_clear_error(error);
        scratch_remove(images);
        mkdir(images, 0700);
    }
}
