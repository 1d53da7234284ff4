#include "control/snapshot/manifest_files.h"

#include <inttypes.h>
#include <pwd.h>
#include <string.h>

json_t *manifest_path_to_json(const char *path)
{
    g_autofree char *escaped =
        path ? g_uri_escape_string(path, G_URI_RESERVED_CHARS_ALLOWED_IN_PATH " []", TRUE) : NULL;
    return json_string(escaped);
}

char *manifest_path_from_json(const struct manifest *manifest, const json_t *value)
{
    const char *text = json_string_value(value);
    return manifest->version == 1 ? g_strdup(text) : g_uri_unescape_string(text, NULL);
}

static json_t *hash_to_json(struct store_hash hash)
{
    return hash_is_set(hash) ? json_sprintf("%016" PRIx64 "%016" PRIx64, hash.high, hash.low)
                             : NULL;
}

static bool read_hash(const json_t *object, const char *key, struct store_hash *hash)
{
    const json_t *value = json_object_get(object, key);
    return !value || (json_string_length(value) == 2 * sizeof *hash &&
                      sscanf(json_string_value(value), "%16" SCNx64 "%16" SCNx64, &hash->high,
                             &hash->low) == 2);
}

static json_t *user_to_json(const struct rights *user)
{
    json_t *groups = json_array();
    for (guint i = 0; i < user->groups->len; i++)
        json_array_append_new(groups, json_integer(g_array_index(user->groups, gid_t, i)));
    return json_pack("{sI sI so sI}", "uid", (json_int_t)user->uid, "gid", (json_int_t)user->gid,
                     "groups", groups, "capabilities", (json_int_t)user->capabilities);
}

static json_t *file_to_json(const struct held_file *file, GPtrArray *users)
{
    json_t *names = json_array(), *locks = json_array();
    FOR_EACH (char, name, file->names)
        json_array_append_new(names, manifest_path_to_json(name));
    for (guint i = 0; i < file->locks->len; i++) {
        const struct held_lock *lock = &g_array_index(file->locks, struct held_lock, i);
        json_array_append_new(locks,
                              json_pack("{sb sb sI sI}", "flock", lock->is_flock, "exclusive",
                                        lock->is_exclusive, "start", (json_int_t)lock->start,
                                        "length", (json_int_t)lock->length));
    }
    guint user = 0;
    g_ptr_array_find(users, file->user, &user);
    return json_pack("{ss so si so si si si sI sI sb so so* so* so* ss* so*}", "kind",
                     held_kind_name(file->kind), "path", manifest_path_to_json(file->path), "user",
                     user, "names", names, "mode", file->mode, "owner", (int)file->owner, "group",
                     (int)file->group, "size", (json_int_t)file->size, "modified_ns",
                     (json_int_t)file->modified_ns, "written", file->is_written, "locks", locks,
                     "hash", hash_to_json(file->content.hash), "stamp",
                     hash_to_json(file->content.stamp), "identity", hash_to_json(file->identity),
                     "copy", file->copy, "target", manifest_path_to_json(file->target));
}

static json_t *seal_of(const json_t *top)
{
    static const char *const keys[] = {"contents", "users", "files", "criu_options"};
    json_auto_t *sealed = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        json_array_append(sealed, json_object_get(top, keys[i]));
    g_autofree char *text = json_dumps(sealed, JSON_COMPACT | JSON_SORT_KEYS);
    return hash_to_json(store_hash_of(text, strlen(text)));
}

bool manifest_is_sealed(const json_t *top)
{
    json_auto_t *seal = seal_of(top);
    return json_equal(seal, json_object_get(top, "seal"));
}

void manifest_add_files(const struct manifest *manifest, json_t *top)
{
    json_t *contents = json_array(), *users = json_array(), *files = json_array();
    FOR_EACH (struct snapshot_part, part, manifest->contents)
        json_array_append_new(
            contents, json_pack("{so sI so*}", "path", manifest_path_to_json(part->path), "size",
                                (json_int_t)part->size, "hash", hash_to_json(part->hash)));
    FOR_EACH (struct rights, user, manifest->holdings->users)
        json_array_append_new(users, user_to_json(user));
    FOR_EACH_HELD (file, manifest->holdings)
        json_array_append_new(files, file_to_json(file, manifest->holdings->users));
    json_object_set_new(top, "contents", contents);
    json_object_set_new(top, "users", users);
    json_object_set_new(top, "files", files);
    json_object_set_new(top, "seal", seal_of(top));
}

static bool stays_inside(const char *path)
{
    return path && !g_path_is_absolute(path) && !strstr(path, "../");
}

static bool read_part(struct manifest *manifest, json_t *item)
{
    g_autofree char *path = manifest_path_from_json(manifest, json_object_get(item, "path"));
    json_int_t size;
    return stays_inside(path) && json_unpack(item, "{sI}", "size", &size) == 0 &&
           read_hash(item, "hash", &manifest_add_part(manifest, path, size)->hash);
}

static bool read_user(struct manifest *manifest, json_t *item)
{
    json_int_t uid, gid, capabilities;
    json_t *groups;
    if (json_unpack(item, "{sI sI so sI}", "uid", &uid, "gid", &gid, "groups", &groups,
                    "capabilities", &capabilities) != 0)
        return false;
    struct rights *user = rights_new(uid, gid, capabilities);
    g_ptr_array_add(manifest->holdings->users, user);
    for (size_t i = 0; i < json_array_size(groups); i++) {
        gid_t group = json_integer_value(json_array_get(groups, i));
        if (!json_is_integer(json_array_get(groups, i)))
            return false;
        g_array_append_val(user->groups, group);
    }
    return true;
}

/* Reads the keys of a file that all versions have. NULL if any of them is wrong. */
static struct held_file *add_file(struct manifest *manifest, json_t *item, enum held_kind kind)
{
    g_autofree char *path = manifest_path_from_json(manifest, json_object_get(item, "path"));
    const char *copy = NULL;
    json_int_t size, user = 0;
    bool needs_copy = kind == HELD_STATE || kind == HELD_DELETED || kind == HELD_CKSCOPE_FILE;
    if (!path || !g_path_is_absolute(path) ||
        json_unpack(item, "{sI s?s s?I}", "size", &size, "copy", &copy, "user", &user) != 0 ||
        user < 0 || user >= manifest->holdings->users->len ||
        ((copy || needs_copy) && !stays_inside(copy)))
        return NULL;
    struct held_file *file = held_file_new(kind, path);
    g_ptr_array_add(manifest->holdings->files, file);
    file->size = size;
    file->user = manifest->holdings->users->pdata[user];
    file->copy = g_strdup(copy);
    file->has_copy = copy;
    return file;
}

static bool read_names_and_locks(const struct manifest *manifest, struct held_file *file,
                                 const json_t *names, const json_t *locks)
{
    for (size_t i = 0; i < json_array_size(names); i++) {
        char *name = manifest_path_from_json(manifest, json_array_get(names, i));
        if (!name)
            return false;
        g_ptr_array_add(file->names, name);
    }
    for (size_t i = 0; i < json_array_size(locks); i++) {
        int is_flock, is_exclusive;
        json_int_t start, length;
        if (json_unpack(json_array_get(locks, i), "{sb sb sI sI}", "flock", &is_flock, "exclusive",
                        &is_exclusive, "start", &start, "length", &length) != 0)
            return false;
        struct held_lock lock = {is_flock, is_exclusive, start, length};
        g_array_append_val(file->locks, lock);
    }
    return true;
}

static bool read_file(struct manifest *manifest, json_t *item)
{
    const char *kind_name;
    json_t *names, *locks;
    json_int_t modified_ns;
    int mode, owner, group, is_written;
    if (json_unpack(item, "{ss so si si si sI sb so}", "kind", &kind_name, "names", &names, "mode",
                    &mode, "owner", &owner, "group", &group, "modified_ns", &modified_ns, "written",
                    &is_written, "locks", &locks) != 0)
        return false;
    enum held_kind kind = 0;
    while (kind < HELD_KINDS && !g_str_equal(held_kind_name(kind), kind_name))
        kind++;
    struct held_file *file = kind < HELD_KINDS ? add_file(manifest, item, kind) : NULL;
    if (!file)
        return false;
    file->mode = mode;
    file->owner = owner;
    file->group = group;
    file->modified_ns = modified_ns;
    file->is_written = is_written;
    file->target = manifest_path_from_json(manifest, json_object_get(item, "target"));
    return (file->target || kind != HELD_LINK) && read_hash(item, "hash", &file->content.hash) &&
           read_hash(item, "stamp", &file->content.stamp) &&
           read_hash(item, "identity", &file->identity) &&
           read_names_and_locks(manifest, file, names, locks);
}

/* Without a hash or names, a file is checked by its size and then left to CRIU. */
static bool read_host_file_of_version_1(struct manifest *manifest, json_t *item)
{
    const char *use = json_string_value(json_object_get(item, "use")) ?: "";
    bool is_log = g_str_equal(use, "log");
    enum held_kind kind = g_str_equal(use, "mapped") ? HELD_HOST_FILE : HELD_HOST_PATH;
    struct held_file *file = add_file(manifest, item, is_log ? HELD_LOG : kind);
    if (file && is_log) {
        g_ptr_array_add(file->names, g_strdup(file->path));
        file->mode = S_IFREG | 0600;
        file->is_written = true;
    }
    return file;
}

static bool read_own_file_of_version_1(struct manifest *manifest, json_t *item)
{
    struct held_file *file = add_file(manifest, item, HELD_CKSCOPE_FILE);
    if (!file)
        return false;
    g_ptr_array_add(file->names, g_strdup(file->path));
    GPtrArray *files = manifest->holdings->files;
    for (guint i = files->len - 1; i-- > 0;)
        if (g_str_equal(((struct held_file *)files->pdata[i])->path, file->path))
            g_ptr_array_remove_index(files, i);
    return true;
}

static void add_user_of_version_1(struct manifest *manifest)
{
    uid_t uid = server_first_rank(manifest->server)->user;
    const struct passwd *account = getpwuid(uid);
    holdings_add_user(manifest->holdings,
                      rights_new(uid, account ? account->pw_gid : uid, uid ? 0 : UINT64_MAX));
}

const char *manifest_read_files(struct manifest *manifest, const json_t *top)
{
    static const struct {
        const char *key;
        int first_version, last_version;
        bool (*read)(struct manifest *manifest, json_t *item);
    } lists[] = {
        {"contents", 1, INT_MAX, read_part},
        {"users", 2, INT_MAX, read_user},
        {"files", 2, INT_MAX, read_file},
        {"host_files", 1, 1, read_host_file_of_version_1},
        {"own_files", 1, 1, read_own_file_of_version_1},
    };
    if (manifest->version == 1)
        add_user_of_version_1(manifest);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        const json_t *list = json_object_get(top, lists[i].key);
        if (manifest->version < lists[i].first_version || manifest->version > lists[i].last_version)
            continue;
        bool is_right = json_is_array(list);
        for (size_t at = 0; is_right && at < json_array_size(list); at++)
            is_right = lists[i].read(manifest, json_array_get(list, at));
        if (!is_right)
            return lists[i].key;
    }
    return NULL;
}
