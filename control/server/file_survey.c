#include "control/server/file_survey.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "common/sysfile.h"

#define DELETED " (deleted)"

/* Enough for a library that a compiler made at run time, and too little for weights. */
#define LARGEST_SPARE (16 * MIB)

/* One inode, and all that the tree does with it. */
struct surveyed {
    struct held_file *file;
    struct statx status;
    bool has_name;
    bool reads, overwrites, appends, maps;
    bool is_carried;
};

struct file_survey {
    pid_t root;
    bool sees_our_files;
    int error;            /* errno, if a file could not be looked at */
    GPtrArray *files;     /* struct surveyed * */
    GHashTable *by_inode; /* the same */
    GPtrArray *temporary_folders, *cache_folders;
};

static void add_text(GPtrArray *texts, const char *text)
{
    if (text && !g_ptr_array_find_with_equal_func(texts, text, g_str_equal, NULL))
        g_ptr_array_add(texts, g_strdup(text));
}

static void add_folder(GPtrArray *folders, const char *parent, const char *name)
{
    g_autofree char *path = parent ? g_build_filename(parent, name, NULL) : NULL;
    g_autofree char *real = path && g_path_is_absolute(path) ? realpath(path, NULL) : NULL;
    add_text(folders, real);
}

struct file_survey *file_survey_begin(pid_t root)
{
    struct file_survey *survey = g_new(struct file_survey, 1);
    *survey = (struct file_survey){
        .root = root,
        .sees_our_files = process_shares_namespace(root, "mnt"),
        .files = g_ptr_array_new_with_free_func(g_free),
        .by_inode = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .temporary_folders = g_ptr_array_new_with_free_func(g_free),
        .cache_folders = g_ptr_array_new_with_free_func(g_free),
    };
    add_folder(survey->temporary_folders, "/dev/shm", NULL);
    add_folder(survey->temporary_folders, "/tmp", NULL);
    return survey;
}

void file_survey_add_process(struct file_survey *survey, pid_t pid)
{
    g_auto(GStrv) environment = process_environment(pid);
    const char *home = g_environ_getenv(environment, "HOME");
    add_folder(survey->temporary_folders, g_environ_getenv(environment, "TMPDIR"), NULL);
    add_folder(survey->cache_folders, g_environ_getenv(environment, "XDG_CACHE_HOME"), NULL);
    add_folder(survey->cache_folders, home, ".cache");
    add_folder(survey->cache_folders, home, ".triton");
}

static bool is_below(const char *path, const char *folder)
{
    return g_str_has_prefix(path, folder) && path[strlen(folder)] == '/';
}

/* A volume that is mounted below such a folder is no part of it. */
static bool is_in_any(const struct surveyed *found, const GPtrArray *folders)
{
    struct statx status;
    FOR_EACH (char, folder, folders)
        if (is_below(found->file->path, folder) &&
            statx(AT_FDCWD, folder, 0, STATX_MNT_ID, &status) == 0 &&
            status.stx_mnt_id == found->status.stx_mnt_id)
            return true;
    return false;
}

static bool names_inode(const char *path, const struct statx *status)
{
    struct stat named;
    return lstat(path, &named) == 0 && named.st_ino == status->stx_ino &&
           named.st_dev == makedev(status->stx_dev_major, status->stx_dev_minor);
}

/* glibc maps a new semaphore under a temporary name, links it to the real one, and unlinks that. */
static char *find_other_name(const char *old_path, const struct statx *status)
{
    g_autofree char *folder = g_path_get_dirname(old_path);
    g_autoptr(GDir) entries = status->stx_nlink ? g_dir_open(folder, 0, NULL) : NULL;
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (names_inode(path, status))
            return g_steal_pointer(&path);
    }
    return NULL;
}

static char *inode_key(const struct statx *status)
{
    return g_strdup_printf("%x:%x:%llx", status->stx_dev_major, status->stx_dev_minor,
                           status->stx_ino);
}

static struct surveyed *find(const struct file_survey *survey, const struct statx *status)
{
    g_autofree char *key = inode_key(status);
    return g_hash_table_lookup(survey->by_inode, key);
}

/* Takes `fd` over. Returns NULL if `fd` is -1. */
static struct surveyed *add(struct file_survey *survey, int fd, const char *path,
                            const struct rights *user)
{
    if (fd < 0)
        return NULL;
    struct surveyed *found = g_new0(struct surveyed, 1);
    found->file = held_file_new(HELD_HOST_FILE, path);
    found->file->user = user;
    found->file->content.fd = fd;
    file_status(fd, &found->status);
    g_ptr_array_add(survey->files, found);
    g_hash_table_insert(survey->by_inode, inode_key(&found->status), found);
    return found;
}

static void add_locks(const char *info, GArray *locks)
{
    for (const char *line = info; line; line = sysfile_next_line(line)) {
        char kind[16], access[16], end[24];
        struct held_lock lock;
        if (sscanf(line, "lock: %*d: %15s ADVISORY %15s %*s %*s %" SCNd64 " %23s", kind, access,
                   &lock.start, end) != 4)
            continue;
        lock.is_flock = g_str_equal(kind, "FLOCK");
        lock.is_exclusive = g_str_equal(access, "WRITE");
        lock.length = g_str_equal(end, "EOF") ? 0 : sysfile_number(end) - lock.start + 1;
        g_array_append_val(locks, lock);
    }
}

static void add_use(struct surveyed *found, const struct file_use *use)
{
    const char *field = use->info ? strstr(use->info, "flags:") : NULL;
    long flags = field ? strtol(field + strlen("flags:"), NULL, 8) : O_RDONLY;
    bool writes = (flags & O_ACCMODE) != O_RDONLY;
    found->maps |= use->maps;
    found->appends |= writes && flags & O_APPEND;
    found->overwrites |= (writes && !(flags & O_APPEND)) || use->maps_to_write;
    found->reads |= (flags & O_ACCMODE) != O_WRONLY;
    add_locks(use->info, found->file->locks);
}

/* CRIU knows no mount of another namespace, in which a service manager opens a server's streams. */
static bool is_on_our_mount(const char *path, const struct statx *status)
{
    struct statx here;
    return statx(AT_FDCWD, path, 0, STATX_MNT_ID, &here) == 0 &&
           here.stx_mnt_id == status->stx_mnt_id;
}

void file_survey_add(struct file_survey *survey, const char *link, const char *path,
                     const struct statx *status, struct file_use use)
{
    if (is_below(path, "/proc") || is_below(path, "/sys") || g_str_equal(path, "/") ||
        (S_ISDIR(status->stx_mode) && !status->stx_nlink))
        return;
    struct surveyed *found =
        find(survey, status) ?: add(survey, open(link, O_PATH | O_CLOEXEC), path, use.user);
    if (!found) {
        survey->error = errno == ENOENT ? survey->error : errno;
        return;
    }
    add_use(found, &use);

    g_autofree char *our_path = process_path(survey->root, path);
    g_autofree char *external =
        g_strdup_printf("file[%llx:%llx]", status->stx_mnt_id, status->stx_ino);
    bool is_named = names_inode(our_path, status);
    add_text(found->file->names, is_named && is_on_our_mount(our_path, status) ? path : external);
    if (is_named && !found->has_name) {
        g_free(found->file->path);
        found->file->path = g_strdup(path);
        found->has_name = true;
    }
}

static void settle_name(struct surveyed *found, GPtrArray *obstacles)
{
    struct held_file *file = found->file;
    char *other = found->has_name ? NULL : find_other_name(file->path, &found->status);
    if (other) {
        g_free(file->path);
        file->path = other;
        found->has_name = true;
    } else if (!found->has_name && g_str_has_suffix(file->path, DELETED)) {
        file->path[strlen(file->path) - strlen(DELETED)] = '\0';
        if (found->status.stx_nlink && (found->overwrites || found->appends))
            obstacles_add(
                obstacles, "lost_name",
                "the server writes to what was %s, which lives on under a name in another "
                "folder; have it open the file by that name",
                file->path);
    }
}

static void carry(struct file_survey *survey, const char *path, struct stock *stock)
{
    const struct rights *user = stock->holdings->users->pdata[0];
    struct statx status;
    int fd = AS_USER(user, open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC));
    if (fd < 0 || !file_status(fd, &status) ||
        (!S_ISLNK(status.stx_mode) && !rights_allow(user, fd, R_OK))) {
        obstacles_add(stock->obstacles, "carry",
                      "the server's user cannot read %s (%s); name only its own files with --carry",
                      path, g_strerror(errno));
        close(fd);
        return;
    }
    /* A second name of one inode comes back as a file of its own. */
    struct surveyed *found = find(survey, &status);
    bool is_known = found && g_str_equal(found->file->path, path);
    if (is_known || S_ISSOCK(status.stx_mode) || S_ISCHR(status.stx_mode) ||
        S_ISBLK(status.stx_mode))
        close(fd);
    else
        found = add(survey, fd, path, user);
    if (found)
        found->is_carried = found->has_name = true;
    g_autoptr(GDir) entries = S_ISDIR(status.stx_mode) ? g_dir_open(path, 0, NULL) : NULL;
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *child = g_build_filename(path, name, NULL);
        carry(survey, child, stock);
    }
}

/* The preload, and what is mapped from the folder of its modules. */
static bool is_ckscopes(const struct file_survey *survey, const struct surveyed *found)
{
    const char *path = found->file->path, *folder = g_strrstr(path, "/ckscope/");
    g_autofree char *module = folder ? g_strdup_printf("/proc/%d/root%.*s/ckscope/unwind.so",
                                                       survey->root, (int)(folder - path), path)
                                     : NULL;
    return found->maps && (g_str_equal(basename(path), PRELOAD_NAME) ||
                           (module && g_file_test(module, G_FILE_TEST_EXISTS)));
}

/* SQLite changes this file even to read, and can make the file anew from the journal. */
static bool is_index_of_journal(const struct surveyed *found)
{
    return found->maps && g_str_has_suffix(found->file->path, "-shm");
}

static enum held_kind kind_of(const struct file_survey *survey, const struct surveyed *found)
{
    mode_t mode = found->status.stx_mode;
    bool is_own = found->is_carried || is_in_any(found, survey->temporary_folders);
    if (S_ISLNK(mode) && found->is_carried)
        return HELD_LINK;
    if (S_ISFIFO(mode))
        return HELD_FIFO;
    if (!S_ISREG(mode))
        return is_own && S_ISDIR(mode) ? HELD_FOLDER : HELD_HOST_PATH;
    if (!found->has_name)
        return HELD_DELETED;
    if (found->is_carried || (is_own && found->appends && found->reads))
        return HELD_STATE;
    if (!found->maps && (found->overwrites ? !found->reads : found->appends))
        return HELD_LOG;
    if (found->overwrites || found->appends)
        return is_own || is_index_of_journal(found) ? HELD_STATE : HELD_WRITTEN_FILE;
    return is_ckscopes(survey, found) ? HELD_CKSCOPE_FILE : HELD_HOST_FILE;
}

static void give_rule(const struct file_survey *survey, struct surveyed *found)
{
    struct held_file *file = found->file;
    const struct statx *status = &found->status;
    file->kind = kind_of(survey, found);
    file->mode = status->stx_mode;
    file->owner = status->stx_uid;
    file->group = status->stx_gid;
    file->size = status->stx_size;
    file->modified_ns = status->stx_mtime.tv_sec * NS_PER_S + status->stx_mtime.tv_nsec;
    file->identity = inode_identity(status);
    file->is_written = found->overwrites || found->appends;
    file->target = file->kind == HELD_LINK ? g_file_read_link(file->path, NULL) : NULL;
    /* A new container lacks what a compiler has left in these folders. */
    bool gets_spare =
        file->kind == HELD_HOST_FILE && file->size <= LARGEST_SPARE &&
        (is_in_any(found, survey->temporary_folders) || is_in_any(found, survey->cache_folders));
    gets_spare |= file->kind == HELD_WRITTEN_FILE && !file->size; /* such as a lock */
    file->has_copy = gets_spare || file->kind == HELD_STATE || file->kind == HELD_DELETED ||
                     file->kind == HELD_CKSCOPE_FILE;
}

static bool may_be_made(const struct held_file *file)
{
    if (file->kind == HELD_HOST_FILE || file->kind == HELD_WRITTEN_FILE)
        return file->has_copy;
    return file->kind != HELD_HOST_PATH && file->kind != HELD_DELETED &&
           file->kind != HELD_CKSCOPE_FILE;
}

static void add_path(struct holdings *holdings, const char *path, const struct rights *user)
{
    g_autofree char *inside = g_build_filename(path, ".", NULL);
    if (g_file_test(path, G_FILE_TEST_IS_DIR)) {
        holdings_add_parents(holdings, inside, user);
    } else if (g_file_test(path, G_FILE_TEST_EXISTS)) {
        struct held_file *file = held_file_new(HELD_HOST_PATH, path);
        file->user = user;
        g_ptr_array_add(holdings->files, file);
    }
}

/* SQLite would apply a journal that a later server left to the database that is put back. */
static void forbid_journals(struct holdings *holdings, const struct held_file *database)
{
    static const char *const endings[] = {"-wal", "-shm", "-journal"};
    static const char magic[] = "SQLite format 3";
    char start[sizeof magic];
    int fd = file_reopen(database->content.fd, O_RDONLY);
    bool is_sqlite =
        file_read_at(fd, start, sizeof start, 0) && memcmp(start, magic, sizeof magic) == 0;
    close(fd);
    for (size_t i = 0; is_sqlite && i < G_N_ELEMENTS(endings); i++) {
        g_autofree char *path = g_strconcat(database->path, endings[i], NULL);
        if (!holdings_find(holdings, path)) {
            struct held_file *journal = held_file_new(HELD_ABSENT, path);
            journal->user = database->user;
            g_ptr_array_add(holdings->files, journal);
        }
    }
}

/* A file that is rolled back may not fit what is added beside it later. */
static void guard_neighbours(const struct file_survey *survey, struct holdings *holdings)
{
    FOR_EACH (struct surveyed, found, survey->files) {
        if (found->file->kind != HELD_STATE)
            continue;
        forbid_journals(holdings, found->file);
        g_autofree char *parent = g_path_get_dirname(found->file->path);
        struct statx status;
        const struct surveyed *folder =
            found->file->is_written && statx(AT_FDCWD, parent, 0, STATX_INO, &status) == 0
                ? find(survey, &status)
                : NULL;
        if (folder && folder->is_carried)
            folder->file->is_written = true;
    }
}

void file_survey_end(struct file_survey *survey, const struct server *server, char **carried,
                     struct stock *stock)
{
    struct holdings *holdings = stock->holdings;
    bool is_whole = survey->sees_our_files && holdings->users->len;
    FOR_EACH (struct surveyed, found, survey->files)
        settle_name(found, stock->obstacles);
    for (; is_whole && carried && *carried; carried++)
        carry(survey, *carried, stock);

    FOR_EACH (struct surveyed, found, survey->files) {
        give_rule(survey, found);
        if (!is_whole && found->file->kind != HELD_CKSCOPE_FILE) {
            g_clear_pointer(&found->file, held_file_free);
            continue;
        }
        if (may_be_made(found->file))
            holdings_add_parents(holdings, found->file->path, found->file->user);
        g_ptr_array_add(holdings->files, found->file);
        FOR_EACH (char, name, found->file->names)
            if (!g_path_is_absolute(name))
                add_text(stock->externals, name);
    }
    if (is_whole)
        guard_neighbours(survey, holdings);
    FOR_EACH (char, path, stock->watched)
        if (is_whole && !holdings_find(holdings, path))
            add_path(holdings, path, holdings->users->pdata[0]);
    FOR_EACH_RANK (rank, server)
        if (is_whole && rank->setup.store)
            add_path(holdings, rank->setup.store,
                     holdings_add_user(holdings, process_rights(rank->process.pid)));

    if (survey->error)
        obstacles_add(stock->obstacles, "open_files",
                      "not all of the server's files can be looked at (%s); raise 'ulimit -Hn'",
                      g_strerror(survey->error));
    g_ptr_array_unref(survey->files);
    g_hash_table_unref(survey->by_inode);
    g_ptr_array_unref(survey->temporary_folders);
    g_ptr_array_unref(survey->cache_folders);
    g_free(survey);
}
