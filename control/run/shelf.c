#include "control/run/shelf.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "control/files/scratch.h"
#include "control/run/inputs.h"
#include "control/server/json_values.h"
#include "control/snapshot/manifest.h"

#define MOST_ENTRIES 8
#define MOST_OF_ONE_RECIPE 2 /* during a rollout, the old files and the new */
#define MOST_SPOOL_BYTES (256 * MIB)

/* A failure is remembered for this long. A try that was killed is repeated once. */
#define FAILURE_SECONDS (24L * 3600)
#define MOST_KILLED 2

#define KEY_LENGTH 32
#define ENTRY_NAME "^[0-9a-f]{32}\\.(new|pull|\\w{6})$"
#define DRAFT_ENDING ".new"
#define PULL_ENDING ".pull"
#define REGISTRY "registry"
#define RECORD "start.json"
#define LOCK "lock"
#define FAULTY "faulty"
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

static char *read_part(const char *entry, const char *name)
{
    g_autofree char *path = g_build_filename(entry, name, NULL);
    char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

static json_t *read_record(const char *entry)
{
    g_autofree char *text = read_part(entry, RECORD);
    return json_loads(text ?: "", 0, NULL) ?: json_object();
}

static json_int_t number_in(const json_t *record, const char *key)
{
    return json_integer_value(json_object_get(record, key));
}

static bool is_faulty(const char *entry)
{
    g_autofree char *why = read_part(entry, FAULTY);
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
        json_auto_t *record = read_record(entry);
        if (is_of(entry, recipe->key) && is_faulty(entry))
            return g_strdup_printf("its snapshot has been set aside, as %s/" FAULTY " tells",
                                   entry);
        if (!shelf_is_unfinished(entry))
            json_array_append(others, json_object_get(record, "facts"));
    }
    return recipe_difference(recipe, others) ?: g_strdup_printf("%s has no snapshot yet", shelf);
}

/* NFS wants a file that is open for writing for an exclusive lock. On failure errno is set. */
static int lock_entry(const char *entry, int kind)
{
    g_autofree char *path = g_build_filename(entry, LOCK, NULL);
    int fd =
        open(path, (kind == LOCK_EX ? O_RDWR : O_RDONLY) | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    struct stat locked, named;
    if (fd < 0)
        return -1;
    /* A file system without locks refuses otherwise, and must do without. */
    if ((flock(fd, kind | LOCK_NB) == 0 || errno != EWOULDBLOCK) && fstat(fd, &locked) == 0 &&
        stat(path, &named) == 0 && locked.st_ino == named.st_ino)
        return fd;
    close(fd);
    errno = EWOULDBLOCK;
    return -1;
}

int shelf_hold(const char *entry)
{
    int lock = lock_entry(entry, LOCK_SH);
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
    g_autofree char *path = g_build_filename(entry, FAULTY, NULL);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0) {
        dprintf(fd, "%s\n", why);
        close(fd);
    }
}

int64_t shelf_ordinary_ns(const char *entry)
{
    json_auto_t *record = read_record(entry);
    return MAX(number_in(record, "ordinary_ns"), 0);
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
    json_auto_t *record = read_record(entry);
    return json_equal(json_object_get(record, "facts"), recipe->facts);
}

static bool copy_own_files(const char *from, const char *to, GError **error)
{
    static const char *const names[] = {RECORD, ENTRY_INPUTS};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *source = g_build_filename(from, names[i], NULL);
        g_autofree char *copy = g_build_filename(to, names[i], NULL);
        g_autofree char *bytes = NULL;
        gsize size;
        if (access(copy, F_OK) != 0 &&
            !(g_file_get_contents(source, &bytes, &size, error) &&
              g_file_set_contents_full(copy, bytes, (gssize)size, G_FILE_SET_CONTENTS_CONSISTENT,
                                       0600, error)))
            return false;
    }
    return true;
}

bool shelf_prepare_push(const char *entry)
{
    g_autofree char *inside = g_build_filename(entry, ENTRY_SNAPSHOT, SNAPSHOT_RUN, NULL);
    return access(entry, W_OK) == 0 && g_mkdir_with_parents(inside, 0700) == 0 &&
           copy_own_files(entry, inside, NULL);
}

bool shelf_is_in_registry(const char *entry, const char *address)
{
    g_autofree char *noted = read_part(entry, REGISTRY);
    return g_strcmp0(noted, address) == 0;
}

void shelf_note_registry(const char *entry, const char *address)
{
    g_autofree char *path = g_build_filename(entry, REGISTRY, NULL);
    g_file_set_contents_full(path, address, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL);
}

/* Leaves what tells why there is no snapshot. */
static void remove_bulk(const char *entry)
{
    static const char *const small[] = {LOCK, RECORD, ENTRY_INPUTS, FAULTY, CRIU_LOG, NULL};
    g_autoptr(GDir) parts = g_dir_open(entry, 0, NULL);
    for (const char *name; parts && (name = g_dir_read_name(parts));) {
        g_autofree char *path = g_build_filename(entry, name, NULL);
        if (!g_strv_contains(small, name))
            scratch_remove(path);
    }
}

static void unless_in_use(void (*action)(const char *entry), const char *entry)
{
    int lock = lock_entry(entry, LOCK_EX);
    if (lock >= 0) {
        action(entry);
        close(lock);
    }
}

void shelf_abandon(const char *entry)
{
    unless_in_use(remove_bulk, entry);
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

static uint64_t free_bytes(const char *folder)
{
    struct statfs system;
    return statfs(folder, &system) == 0 && system.f_blocks ? system.f_bavail * system.f_frsize
                                                           : INT64_MAX;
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
    for (guint i = entries->len; i-- > 0 && free_bytes(shelf) < counted_bytes + counted_bytes / 10;)
        if (is_usable(PATH_AT(entries, i)))
            unless_in_use(scratch_remove, PATH_AT(entries, i));
}

/* A failure no longer counts once anything that may have caused it has changed. */
static bool would_fail_again(const struct draft *draft, const json_t *last)
{
    g_autofree char *inputs = g_build_filename(draft->path, ENTRY_INPUTS, NULL);
    g_autoptr(GPtrArray) changes = obstacles_new();
    uint64_t free_then = number_in(last, "free_bytes");
    if (!json_is_string(json_object_get(last, "failure")) ||
        !json_equal(json_object_get(last, "host"), json_object_get(draft->record, "host")) ||
        time(NULL) - number_in(last, "time") > FAILURE_SECONDS ||
        free_bytes(draft->path) > free_then + free_then / 4)
        return false;
    inputs_check(inputs, changes);
    return !changes->len;
}

static bool cannot_write(const char *path, GError **error)
{
    return fail(error, "%s cannot be written: %s", path, g_strerror(errno));
}

static bool take_lock(struct draft *draft, const char *shelf, enum start_cause *cause,
                      GError **error)
{
    struct stat status;
    *cause = START_CAUSE_UNWRITABLE;
    if ((mkdir(draft->path, 0711) != 0 && errno != EEXIST) || lstat(draft->path, &status) != 0)
        return cannot_write(shelf, error);
    if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid())
        return fail(error, "%s is not this user's folder; remove it", draft->path);
    if ((draft->lock = lock_entry(draft->path, LOCK_EX)) >= 0)
        return true;
    if (errno != EWOULDBLOCK && errno != ENOENT)
        return cannot_write(shelf, error);
    *cause = START_CAUSE_BUSY;
    return fail(error, "another start is making it");
}

bool draft_claim(struct draft *draft, const char *shelf, const struct recipe *recipe,
                 enum start_cause *cause, GError **error)
{
    draft->path = g_strdup_printf("%s/%s" DRAFT_ENDING, shelf, recipe->key);
    if (!take_lock(draft, shelf, cause, error))
        return false;
    remove_bulk(draft->path);
    g_autofree char *host = recipe_host_abilities();
    draft->record = json_pack("{sO ss}", "facts", recipe->facts, "host", host);
    json_auto_t *last = read_record(draft->path);
    bool counts = would_fail_again(draft, last);
    json_int_t killed = counts ? number_in(last, "killed") : 0;
    json_object_set_new(draft->record, "killed", json_integer(killed + 1));
    if (!counts || (killed > 0 && killed < MOST_KILLED))
        return true;
    close(draft->lock);
    *cause = START_CAUSE_FAILED_BEFORE;
    return fail(error,
                "the last try failed, and is not repeated for a day or until %s is removed: %s",
                draft->path, json_string_value(json_object_get(last, "failure")));
}

bool draft_claim_pull(struct draft *draft, const char *shelf, const struct recipe *recipe,
                      int64_t since, enum start_cause *cause, GError **error)
{
    g_free(draft->path);
    draft->path = g_strdup_printf("%s/%s" PULL_ENDING, shelf, recipe->key);
    if (!take_lock(draft, shelf, cause, error))
        return false;
    json_auto_t *last = read_record(draft->path);
    const char *failure = json_string_value(json_object_get(last, "failure"));
    if (failure && number_in(last, "time") >= since) {
        close(draft->lock);
        *cause = START_CAUSE_REGISTRY;
        return fail(error, "%s", failure);
    }
    g_autofree char *inputs = g_build_filename(draft->path, ENTRY_INPUTS, NULL);
    remove_bulk(draft->path);
    unlink(inputs);
    draft->record = json_object();
    return true;
}

bool draft_unpack(struct draft *draft, GError **error)
{
    g_autofree char *inside = g_build_filename(draft->path, ENTRY_SNAPSHOT, SNAPSHOT_RUN, NULL);
    json_decref(draft->record);
    draft->record = read_record(inside);
    return copy_own_files(inside, draft->path, error);
}

static bool write_record(const struct draft *draft, GError **error)
{
    g_autofree char *path = g_build_filename(draft->path, RECORD, NULL);
    g_autofree char *text = json_dumps(draft->record, JSON_INDENT(2));
    return g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, error);
}

static bool write_failure(const struct draft *draft, const char *failure, GError **error)
{
    json_object_update_new(draft->record, json_pack("{so sI sI}", "failure", text_to_json(failure),
                                                    "time", (json_int_t)time(NULL), "free_bytes",
                                                    (json_int_t)free_bytes(draft->path)));
    return write_record(draft, error);
}

bool draft_begin(struct draft *draft, int64_t ordinary_ns, GError **error)
{
    json_object_set_new(draft->record, "ordinary_ns", json_integer(ordinary_ns));
    return write_failure(draft, "it was ended before its snapshot was done", error);
}

bool draft_keep(struct draft *draft, GError **error)
{
    static const char *const of_failures[] = {"failure", "killed", "host", "time", "free_bytes"};
    for (size_t i = 0; i < G_N_ELEMENTS(of_failures); i++)
        json_object_del(draft->record, of_failures[i]);
    g_autofree char *store = g_build_filename(draft->path, ENTRY_STORE, NULL);
    g_autofree char *log = g_build_filename(draft->path, CRIU_LOG, NULL);
    scratch_remove(store);
    unlink(log);
    g_autofree char *name =
        g_strdup_printf("%.*s.%06x", (int)(strrchr(draft->path, '.') - draft->path), draft->path,
                        g_random_int_range(0, 1 << 24));
    if (!write_record(draft, error) ||
        (rename(draft->path, name) != 0 && !cannot_write(name, error)))
        return false;
    g_free(draft->path);
    draft->path = g_steal_pointer(&name);
    flock(draft->lock, LOCK_SH);
    return true;
}

void draft_drop(struct draft *draft, const char *failure)
{
    remove_bulk(draft->path);
    json_object_del(draft->record, "killed");
    if (!failure || !write_failure(draft, failure, NULL))
        scratch_remove(draft->path);
    close(draft->lock);
}
