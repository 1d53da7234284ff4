#include "control/criu/image_files.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "control/criu/image_sockets.h"

#define FILES "files.img"
#define KIND_PATH 1

static char *name_root_fd_table(const char *folder)
{
    g_autoptr(Image) tree = image_read(folder, "pstree.img", NULL, &image__process__descriptor);
    if (!tree || !tree->entries->len)
        return NULL;
    g_autofree char *name =
        g_strdup_printf("ids-%u.img", ((Image__Process *)tree->entries->pdata[0])->pid);
    g_autoptr(Image) ids = image_read(folder, name, NULL, &image__tables__descriptor);
    return ids && ids->entries->len
               ? g_strdup_printf("fdinfo-%u.img", ((Image__Tables *)ids->entries->pdata[0])->fds)
               : NULL;
}

static bool load(struct image_files *image, const char *folder)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        image->has_own_network |= g_str_has_prefix(name, "netdev-");
        if (g_str_has_prefix(name, "mountpoints-"))
            return false;
        if (!g_str_has_prefix(name, "fdinfo-"))
            continue;
        struct image *table = image_read(folder, name, NULL, &image__fd__descriptor);
        if (!table)
            return false;
        g_hash_table_insert(image->fd_tables, g_strdup(name), table);
    }
    return (image->files = image_read(folder, FILES, NULL, &image__file__descriptor)) &&
           (image->root_fd_table = name_root_fd_table(folder));
}

struct image_files *image_files_read(const char *folder)
{
    struct image_files *image = g_new0(struct image_files, 1);
    image->folder = g_strdup(folder);
    image->fd_tables =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)image_free);
    if (!load(image, folder))
        g_clear_pointer(&image, image_files_free);
    return image;
}

void image_files_free(struct image_files *image)
{
    g_free(image->folder);
    g_clear_pointer(&image->files, image_free);
    g_hash_table_unref(image->fd_tables);
    g_free(image->root_fd_table);
    g_free(image);
}

bool image_files_write(const struct image_files *image, const char *folder, GError **error)
{
    g_autoptr(GDir) entries = g_dir_open(image->folder, 0, error);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        const struct image *edited =
            g_str_equal(name, FILES) ? image->files : g_hash_table_lookup(image->fd_tables, name);
        g_autofree char *original = g_build_filename(image->folder, name, NULL);
        g_autofree char *link = g_build_filename(folder, name, NULL);
        if (edited && !image_write(edited, folder, name, error))
            return false;
        if (!edited && symlink(original, link) != 0)
            return fail(error, "cannot make %s: %s; set TMPDIR", link, g_strerror(errno));
    }
    return entries;
}

void image_files_hand_over(struct image_files *image, const char *name, int fd, int64_t log_size)
{
    FOR_EACH_IMAGE_FILE (file, image) {
        Image__Path *path = file->path;
        if (!path || !g_str_equal(path->name, name))
            continue;
        bool was_at_end = path->flags & O_APPEND || path->position >= path->size;
        if (log_size >= 0 && (path->flags & O_ACCMODE) != O_RDONLY && was_at_end)
            path->position = log_size;
        g_free(path->name);
        path->name = g_strdup_printf("/proc/%d/fd/%d", getpid(), fd);
        path->is_external = false;
        path->flags &= ~O_NOFOLLOW;
        path->has_size = path->has_mode = false;
        path->n_build_id = 0;
    }
}

static bool has_other_end(const struct image_files *image, const Image__Pipe *end)
{
    FOR_EACH_IMAGE_FILE (file, image)
        if (file->pipe && file->pipe->inode == end->inode &&
            ((file->pipe->flags & O_ACCMODE) != (end->flags & O_ACCMODE) ||
             (end->flags & O_ACCMODE) == O_RDWR))
            return true;
    return false;
}

/* An outlet is what a file leads to outside the tree. Returns its number, or 0 if there is none. */
static size_t outlet_of(const struct image_files *image, const Image__File *file)
{
    size_t kind = (size_t)file->kind << 32;
    if (file->pipe && !has_other_end(image, file->pipe))
        return kind | file->pipe->inode;
    if (file->terminal && !file->terminal->has_path)
        return kind | file->terminal->device;
    return image_socket_leads_outside(image, file) ? kind | file->id : 0;
}

static void add_stream(struct image_files *image, uint32_t id, int number)
{
    Image__File *file = g_memdup2(&(Image__File)IMAGE__FILE__INIT, sizeof *file);
    file->has_kind = file->has_id = true;
    file->kind = KIND_PATH;
    file->path = g_memdup2(&(Image__Path)IMAGE__PATH__INIT, sizeof *file->path);
    file->id = file->path->id = id;
    file->path->owner = g_memdup2(&(Image__Owner)IMAGE__OWNER__INIT, sizeof(Image__Owner));
    file->path->name = g_strdup_printf("/" IMAGE_STREAM_KEY, number);
    g_ptr_array_add(image->files->entries, file);
}

static size_t look_up(GHashTable *table, size_t key)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(table, GSIZE_TO_POINTER(key)));
}

/*
 * For each outlet, a bit for each standard stream that it serves as. A child's input whose writer
 * has closed it does not count: only the root's input came from outside.
 */
static GHashTable *find_streams(const struct image_files *image, GHashTable *outlets)
{
    GHashTable *streams = g_hash_table_new(NULL, NULL);
    GHashTableIter tables;
    g_hash_table_iter_init(&tables, image->fd_tables);
    for (void *name, *table; g_hash_table_iter_next(&tables, &name, &table);) {
        FOR_EACH (Image__Fd, fd, ((struct image *)table)->entries) {
            size_t outlet = look_up(outlets, fd->file);
            if (outlet && fd->number <= STDERR_FILENO &&
                (fd->number != STDIN_FILENO || g_str_equal(name, image->root_fd_table)))
                g_hash_table_insert(streams, GSIZE_TO_POINTER(outlet),
                                    GSIZE_TO_POINTER(look_up(streams, outlet) | 1U << fd->number));
        }
    }
    return streams;
}

/* Where one outlet served several streams, an fd that is none of those is taken for output. */
static int choose_stream(size_t streams, uint32_t fd)
{
    if (fd <= STDERR_FILENO && streams >> fd & 1)
        return fd;
    return streams >> STDOUT_FILENO & 1 ? STDOUT_FILENO : g_bit_nth_msf(streams, -1);
}

unsigned image_files_replace_streams(struct image_files *image)
{
    g_autoptr(GHashTable) outlets = g_hash_table_new(NULL, NULL);
    uint32_t first_free_id = 1;
    FOR_EACH_IMAGE_FILE (file, image) {
        g_hash_table_insert(outlets, GSIZE_TO_POINTER(file->id),
                            GSIZE_TO_POINTER(outlet_of(image, file)));
        first_free_id = MAX(first_free_id, file->id + 1);
    }
    g_autoptr(GHashTable) streams = find_streams(image, outlets);

    unsigned used = 0;
    GHashTableIter tables;
    g_hash_table_iter_init(&tables, image->fd_tables);
    for (void *table; g_hash_table_iter_next(&tables, NULL, &table);) {
        FOR_EACH (Image__Fd, fd, ((struct image *)table)->entries) {
            size_t serves = look_up(streams, look_up(outlets, fd->file));
            if (!serves)
                continue;
            int number = choose_stream(serves, fd->number);
            fd->kind = KIND_PATH;
            fd->file = first_free_id + number;
            used |= 1U << number;
        }
    }
    GPtrArray *files = image->files->entries;
    for (guint i = files->len; i-- > 0;)
        if (look_up(streams, look_up(outlets, ((Image__File *)files->pdata[i])->id)))
            g_ptr_array_remove_index(files, i);
    for (int number = STDIN_FILENO; number <= STDERR_FILENO; number++)
        if (used >> number & 1)
            add_stream(image, first_free_id + number, number);
    return used;
}

bool image_files_need_terminal(const struct image_files *image)
{
    FOR_EACH_IMAGE_FILE (file, image)
        if (file->terminal)
            return true;
    return false;
}
