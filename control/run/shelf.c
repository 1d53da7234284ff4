#include "control/run/shelf.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "control/files/room.h"
#include "control/files/scratch.h"
#include "control/run/entry.h"
#include "control/snapshot/manifest.h"

#define MOST_ENTRIES 8
#define MOST_OF_ONE_RECIPE 2 /* during a rollout, the old files and the new */
#define MOST_SPOOL_BYTES (256 * MIB)

#define KEY_LENGTH 32
#define ENTRY_NAME "^[0-9a-f]{32}\\.(new|pull|\\w{6})$"
#define SPOOL "spool"

struct listed {
    char *path;
    struct stat status;
};

static void clear_listed(void *listed)
{
    g_free(((struct listed *)listed)->path);
}

static int newest_first(const void *a, const void *b)
{
    struct timespec first = ((const struct listed *)a)->status.st_mtim;
    struct timespec second = ((const struct listed *)b)->status.st_mtim;
    return first.tv_sec != second.tv_sec ? (first.tv_sec < second.tv_sec ? 1 : -1)
                                         : (int)(second.tv_nsec - first.tv_nsec);
}

/* struct listed. What another user has put there is passed over. */
static GArray *list(const char *folder, const char *pattern, mode_t type)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(struct listed));
    g_array_set_clear_func(found, clear_listed);
    g_autoptr(GRegex) names = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        struct listed each = {.path = g_build_filename(folder, name, NULL)};
        if (g_regex_match(names, name, 0, NULL) && lstat(each.path, &each.status) == 0 &&
            (each.status.st_mode & S_IFMT) == type && each.status.st_uid == geteuid())
            g_array_append_val(found, each);
        else
            g_free(each.path);
    }
    g_array_sort(found, newest_first);
    return found;
}

static GArray *list_entries(const char *shelf)
{
    return list(shelf, ENTRY_NAME, S_IFDIR);
}

#define PATH_AT(listing, i) (g_array_index(listing, struct listed, i).path)

char *shelf_prepare(const char *shelf)
{
    const char *named = g_getenv("CKSCOPE_SPOOL");
    g_autofree char *spool = named && *named ? g_canonicalize_filename(named, NULL)
                                             : g_build_filename(shelf, SPOOL, NULL);
    g_mkdir_with_parents(shelf, 0755);
    return g_mkdir_with_parents(spool, 0755) == 0 && access(spool, W_OK) == 0
               ? g_steal_pointer(&spool)
               : NULL;
}

static bool is_faulty(const char *entry)
{
    g_autofree char *why = entry_read_file(entry, ENTRY_FAULTY);
    return why;
}

bool shelf_is_unfinished(const char *entry)
{
    return g_str_has_suffix(entry, DRAFT_ENDING) || g_str_has_suffix(entry, PULL_ENDING);
}

static bool is_of(const char *entry, const char *key)
{
    return strncmp(basename(entry), key, KEY_LENGTH) == 0;
}

char **shelf_find(const char *shelf, const struct recipe *recipe)
{
    g_autoptr(GStrvBuilder) found = g_strv_builder_new();
    g_autoptr(GArray) entries = list_entries(shelf);
    for (guint i = 0; i < entries->len; i++) {
        const char *entry = PATH_AT(entries, i);
        if (is_of(entry, recipe->key) && !shelf_is_unfinished(entry) && !is_faulty(entry))
            g_strv_builder_add(found, entry);
    }
    return g_strv_builder_end(found);
}

char *shelf_explain(const char *shelf, const struct recipe *recipe)
{
    json_auto_t *others = json_array();
    g_autoptr(GArray) entries = list_entries(shelf);
    for (guint i = 0; i < entries->len; i++) {
        const char *entry = PATH_AT(entries, i);
        json_auto_t *record = entry_read_record(entry);
        if (is_of(entry, recipe->key) && is_faulty(entry))
            return g_strdup_printf("its snapshot has been set aside, as %s/" ENTRY_FAULTY " tells",
                                   entry);
        if (!shelf_is_unfinished(entry))
            json_array_append(others, json_object_get(record, "facts"));
    }
    return recipe_difference(recipe, others) ?: g_strdup_printf("%s has no snapshot yet", shelf);
}

int shelf_hold(const char *entry)
{
    int lock = entry_lock(entry, LOCK_SH);
    if (lock < 0 && errno != EWOULDBLOCK) /* a copy without the lock, which none can write to */
        return open(entry, O_PATH | O_CLOEXEC);
    return lock;
}

void shelf_mark_used(const char *entry)
{
    utimensat(AT_FDCWD, entry, NULL, AT_SYMLINK_NOFOLLOW);
}

int64_t shelf_last_use_ns(const char *entry)
{
    struct stat status;
    return lstat(entry, &status) == 0 ? status.st_mtime * NS_PER_S + status.st_mtim.tv_nsec : 0;
}

/* The file is made first, which a full disk allows. */
void shelf_set_aside(const char *entry, const char *why)
{
    g_autofree char *path = g_build_filename(entry, ENTRY_FAULTY, NULL);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0) {
        dprintf(fd, "%s\n", why);
        close(fd);
    }
}

int64_t shelf_ordinary_ns(const char *entry)
{
    json_auto_t *record = entry_read_record(entry);
    return MAX(record_number(record, "ordinary_ns"), 0);
}

char **shelf_list_snapshots(const char *shelf)
{
    g_autoptr(GStrvBuilder) found = g_strv_builder_new();
    g_autoptr(GArray) entries = list_entries(shelf);
    for (guint i = 0; i < entries->len; i++) {
        g_autofree char *snapshot = g_build_filename(PATH_AT(entries, i), ENTRY_SNAPSHOT, NULL);
        if (!shelf_is_unfinished(PATH_AT(entries, i)))
            g_strv_builder_add(found, snapshot);
    }
    return g_strv_builder_end(found);
}

bool shelf_is_for(const char *entry, const struct recipe *recipe)
{
    json_auto_t *record = entry_read_record(entry);
    return json_equal(json_object_get(record, "facts"), recipe->facts);
}

bool shelf_prepare_push(const char *entry)
{
    g_autofree char *inside = g_build_filename(entry, ENTRY_SNAPSHOT, SNAPSHOT_RUN, NULL);
    return access(entry, W_OK) == 0 && g_mkdir_with_parents(inside, 0700) == 0 &&
           entry_copy_own_files(entry, inside, NULL);
}

bool shelf_is_in_registry(const char *entry, const char *address)
{
    g_autofree char *noted = entry_read_file(entry, ENTRY_REGISTRY);
    return g_strcmp0(noted, address) == 0;
}

void shelf_note_registry(const char *entry, const char *address)
{
    g_autofree char *path = g_build_filename(entry, ENTRY_REGISTRY, NULL);
    g_file_set_contents_full(path, address, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL);
}

static void unless_in_use(void (*action)(const char *entry), const char *entry)
{
    int lock = entry_lock(entry, LOCK_EX);
    if (lock >= 0) {
        action(entry);
        close(lock);
    }
}

void shelf_abandon(const char *entry)
{
    unless_in_use(entry_remove_bulk, entry);
}

static void trim_spool(const char *shelf)
{
    g_autofree char *spool = g_build_filename(shelf, SPOOL, NULL);
    g_autoptr(GArray) files = list(spool, "\\.spool$", S_IFREG);
    uint64_t bytes = 0;
    for (guint i = 0; i < files->len; i++)
        if ((bytes += g_array_index(files, struct listed, i).status.st_blocks * S_BLKSIZE) >
            MOST_SPOOL_BYTES)
            unlink(PATH_AT(files, i));
}

static bool is_usable(const char *entry)
{
    return !shelf_is_unfinished(entry) && !is_faulty(entry);
}

/* The notes of failures have limits of their own, so that they push out no snapshot. */
void shelf_tidy(const char *shelf)
{
    g_autoptr(GArray) entries = list_entries(shelf);
    g_autoptr(GPtrArray) snapshots = g_ptr_array_new();
    g_autoptr(GPtrArray) notes = g_ptr_array_new();
    for (guint i = 0; i < entries->len; i++) {
        char *entry = PATH_AT(entries, i);
        GPtrArray *kept = is_usable(entry) ? snapshots : notes;
        unsigned alike = 0;
        FOR_EACH (char, newer, kept)
            alike += is_of(newer, basename(entry));
        if (kept->len >= MOST_ENTRIES || alike >= MOST_OF_ONE_RECIPE) {
            unless_in_use(scratch_remove, entry);
            continue;
        }
        g_ptr_array_add(kept, entry);
        if (kept == notes)
            shelf_abandon(entry);
    }
    trim_spool(shelf);
}

static uint64_t counted_bytes;

static int count_bytes(const char *path G_GNUC_UNUSED, const struct stat *status, int type,
                       struct FTW *place G_GNUC_UNUSED)
{
    counted_bytes += type == FTW_F ? status->st_blocks * S_BLKSIZE : 0;
    return 0;
}

/* The new snapshot is expected to be as large as the one that was used last. */
void shelf_make_space(const char *shelf)
{
    shelf_tidy(shelf);
    g_autoptr(GArray) entries = list_entries(shelf);
    counted_bytes = 0;
    for (guint i = 0; i < entries->len && !counted_bytes; i++)
        if (is_usable(PATH_AT(entries, i)))
            nftw(PATH_AT(entries, i), count_bytes, 16, FTW_PHYS);
    for (guint i = entries->len;
         i-- > 0 && folder_free_bytes(shelf) < counted_bytes + counted_bytes / 10;)
        if (is_usable(PATH_AT(entries, i)))
            unless_in_use(scratch_remove, PATH_AT(entries, i));
}
