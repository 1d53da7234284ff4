#include "control/server/holdings.h"

#include <unistd.h>

struct held_file *held_file_new(enum held_kind kind, const char *path)
{
    struct held_file *file = g_new(struct held_file, 1);
    *file = (struct held_file){
        .kind = kind,
        .path = g_strdup(path),
        .names = g_ptr_array_new_with_free_func(g_free),
        .owner = -1,
        .group = -1,
        .content.fd = -1,
        .locks = g_array_new(FALSE, FALSE, sizeof(struct held_lock)),
    };
    return file;
}

void held_file_free(struct held_file *file)
{
    if (file->content.fd >= 0)
        close(file->content.fd);
    g_free(file->path);
    g_ptr_array_unref(file->names);
    g_array_unref(file->locks);
    g_free(file->copy);
    g_free(file->target);
    g_free(file);
}

struct holdings *holdings_new(void)
{
    struct holdings *holdings = g_new(struct holdings, 1);
    holdings->files = g_ptr_array_new_with_free_func((GDestroyNotify)held_file_free);
    holdings->users = g_ptr_array_new_with_free_func((GDestroyNotify)rights_free);
    return holdings;
}

void holdings_free(struct holdings *holdings)
{
    g_ptr_array_unref(holdings->files);
    g_ptr_array_unref(holdings->users);
    g_free(holdings);
}

const struct rights *holdings_add_user(struct holdings *holdings, struct rights *rights)
{
    FOR_EACH (struct rights, known, holdings->users) {
        if (rights_equal(known, rights)) {
            rights_free(rights);
            return known;
        }
    }
    g_ptr_array_add(holdings->users, rights);
    return rights;
}

struct held_file *holdings_find(const struct holdings *holdings, const char *path)
{
    FOR_EACH_HELD (file, holdings)
        if (file->kind != HELD_DELETED && g_str_equal(file->path, path))
            return file;
    return NULL;
}

void holdings_add_parents(struct holdings *holdings, const char *path, const struct rights *user)
{
    g_autofree char *parent = g_path_get_dirname(path);
    struct stat status;
    if (g_str_equal(parent, "/") || stat(parent, &status) != 0)
        return;
    FOR_EACH_HELD (file, holdings)
        if (file->kind == HELD_FOLDER && g_str_equal(file->path, parent))
            return;
    holdings_add_parents(holdings, parent, user);
    struct held_file *folder = held_file_new(HELD_FOLDER, parent);
    folder->mode = status.st_mode;
    folder->owner = status.st_uid;
    folder->group = status.st_gid;
    folder->user = user;
    g_ptr_array_add(holdings->files, folder);
}

void holdings_add_socket(struct holdings *holdings, const char *path, const struct rights *user)
{
    holdings_add_parents(holdings, path, user);
    struct held_file *socket = held_file_new(HELD_SOCKET, path);
    socket->user = user;
    g_ptr_array_add(holdings->files, socket);
}

uint64_t holdings_copied_bytes(const struct holdings *holdings)
{
    uint64_t bytes = 0;
    FOR_EACH_HELD (file, holdings) {
        struct statx status;
        if (file->has_copy && file_status(file->content.fd, &status))
            bytes += status.stx_blocks * S_BLKSIZE;
    }
    return bytes;
}

const char *held_kind_name(enum held_kind kind)
{
    static const char *const names[HELD_KINDS] = {
        [HELD_HOST_FILE] = "host_file",
        [HELD_WRITTEN_FILE] = "written_file",
        [HELD_LOG] = "log",
        [HELD_STATE] = "state",
        [HELD_DELETED] = "deleted",
        [HELD_CKSCOPE_FILE] = "ckscope_file",
        [HELD_HOST_PATH] = "host_path",
        [HELD_FOLDER] = "folder",
        [HELD_FIFO] = "fifo",
        [HELD_LINK] = "link",
        [HELD_SOCKET] = "socket",
        [HELD_ABSENT] = "absent",
    };
    return names[kind];
}
