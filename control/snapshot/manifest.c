#include "control/snapshot/manifest.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "control/server/json_values.h"

#define FORMAT "ckscope snapshot"
#define VERSION 1

static const char *const use_names[] = {
    [FILE_MAPPED] = "mapped", [FILE_OPEN] = "open", [FILE_LOG] = "log"};

static void clear_file(void *data)
{
    struct manifest_file *file = data;
    g_free(file->path);
    g_free(file->copy);
}

static GArray *new_files(void)
{
    GArray *files = g_array_new(FALSE, FALSE, sizeof(struct manifest_file));
    g_array_set_clear_func(files, clear_file);
    return files;
}

struct manifest *manifest_new(void)
{
    struct manifest *manifest = g_new0(struct manifest, 1);
    manifest->ids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    manifest->contents = new_files();
    manifest->host_files = new_files();
    manifest->own_files = new_files();
    return manifest;
}

void manifest_free(struct manifest *manifest)
{
    g_free(manifest->driver);
    g_array_unref(manifest->ids);
    g_free(manifest->spool);
    g_free(manifest->labels);
    g_strfreev(manifest->criu_options);
    g_array_unref(manifest->contents);
    g_array_unref(manifest->host_files);
    g_array_unref(manifest->own_files);
    g_clear_pointer(&manifest->server, server_free);
    g_free(manifest);
}

/* A path that JSON cannot hold is left out, and so left for CRIU to check. */
static json_t *files_to_json(const GArray *files, bool with_use)
{
    json_t *list = json_array();
    FOR_EACH_FILE (file, files)
        json_array_append_new(
            list, json_pack("{ss sI ss* ss*}", "path", file->path, "size", (json_int_t)file->size,
                            "use", with_use ? use_names[file->use] : NULL, "copy", file->copy));
    return list;
}

static json_t *to_json(const struct manifest *manifest, const struct server *server)
{
    json_t *gpus = json_array(), *ids = json_array(), *options = json_array(),
           *ranks = json_array();
    for (const struct gpu *gpu = manifest->gpus.list;
         gpu < manifest->gpus.list + manifest->gpus.count; gpu++)
        json_array_append_new(gpus, json_pack("{ss ss}", "uuid", gpu->uuid, "name", gpu->name));
    for (guint i = 0; i < manifest->ids->len; i++)
        json_array_append_new(ids, json_integer(g_array_index(manifest->ids, pid_t, i)));
    for (char **option = manifest->criu_options; *option; option++)
        json_array_append_new(options, json_string(*option));
    FOR_EACH_RANK (rank, server)
        json_array_append_new(ranks, json_pack("{si sI sI so}", "pid", rank->inner_pid, "user",
                                               (json_int_t)rank->user, "staged_bytes",
                                               (json_int_t)rank->staged_bytes, "gpu_memory",
                                               shares_to_json(rank)));
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *created = g_date_time_format_iso8601(now);

    json_t *top =
        json_pack("{ss si ss}", "format", FORMAT, "version", VERSION, "ckscope", CKSCOPE_VERSION);
    json_object_set_new(top, "host", text_to_json(g_get_host_name()));
    json_object_set_new(top, "created", json_string(created));
    json_object_set_new(top, "driver", text_to_json(manifest->driver));
    json_object_set_new(top, "gpus", gpus);
    json_object_set_new(top, "pid", json_integer(server->root.pid));
    json_object_set_new(top, "command", text_to_json(server->root.name));
    json_object_set_new(top, "ids", ids);
    json_object_set_new(top, "spool", text_to_json(manifest->spool));
    json_object_set_new(top, "labels", text_to_json(manifest->labels));
    json_object_set_new(top, "criu_options", options);
    json_object_set_new(top, "ranks", ranks);
    json_object_set_new(top, "contents", files_to_json(manifest->contents, false));
    json_object_set_new(top, "host_files", files_to_json(manifest->host_files, true));
    json_object_set_new(top, "own_files", files_to_json(manifest->own_files, false));
    return top;
}

bool manifest_save(const struct manifest *manifest, const struct server *server, const char *folder,
                   GError **error)
{
    json_auto_t *top = to_json(manifest, server);
    g_autofree char *text = json_dumps(top, JSON_INDENT(1));
    g_autofree char *line = g_strconcat(text, "\n", NULL);
    g_autofree char *path = g_build_filename(folder, MANIFEST_NAME, NULL);
    GFileSetContentsFlags flags = G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE;
    return g_file_set_contents_full(path, line, -1, flags, 0600, error);
}

static bool stays_inside(const char *path)
{
    return !g_path_is_absolute(path) && !strstr(path, "../");
}

static bool read_files(json_t *list, bool are_inside, GArray *files)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *path, *use = "", *copy = NULL;
        json_int_t size;
        if (json_unpack(json_array_get(list, i), "{ss sI s?s s?s}", "path", &path, "size", &size,
                        "use", &use, "copy", &copy) != 0 ||
            !(are_inside ? stays_inside(path) : g_path_is_absolute(path)) ||
            (copy && !stays_inside(copy)))
            return false;
        struct manifest_file file = {g_strdup(path), size, FILE_OPEN, g_strdup(copy)};
        for (size_t known = 0; known < G_N_ELEMENTS(use_names); known++)
            if (g_str_equal(use, use_names[known]))
                file.use = known;
        g_array_append_val(files, file);
    }
    return json_is_array(list);
}

static bool read_gpus(json_t *list, struct gpus *gpus)
{
    for (; gpus->count < MIN(json_array_size(list), GPUS_MAX); gpus->count++) {
        struct gpu *gpu = &gpus->list[gpus->count];
        const char *uuid, *name;
        if (json_unpack(json_array_get(list, gpus->count), "{ss ss}", "uuid", &uuid, "name", &name))
            return false;
        g_strlcpy(gpu->uuid, uuid, sizeof gpu->uuid);
        g_strlcpy(gpu->name, name, sizeof gpu->name);
    }
    return json_is_array(list);
}

static bool read_ranks(json_t *list, struct server *server)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        struct rank *rank = server_add_rank(server);
        json_int_t user, staged_bytes;
        json_t *shares;
        if (json_unpack(json_array_get(list, i), "{si sI sI so}", "pid", &rank->inner_pid, "user",
                        &user, "staged_bytes", &staged_bytes, "gpu_memory", &shares) != 0)
            return false;
        rank->state = RANK_CHECKPOINTED;
        rank->user = user;
        rank->staged_bytes = staged_bytes;
        shares_from_json(rank, shares);
    }
    return server->ranks->len > 0;
}

static bool read_ids(json_t *list, GArray *ids)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        pid_t id;
        if (json_unpack(json_array_get(list, i), "i", &id) != 0 || id <= 0)
            return false;
        g_array_append_val(ids, id);
    }
    return json_is_array(list);
}

static char **read_texts(json_t *list)
{
    g_autoptr(GStrvBuilder) texts = g_strv_builder_new();
    for (size_t i = 0; i < json_array_size(list); i++)
        g_strv_builder_add(texts, json_string_value(json_array_get(list, i)) ?: "");
    return g_strv_builder_end(texts);
}

static bool from_json(json_t *top, struct manifest *manifest)
{
    const char *driver, *command;
    struct server *server = manifest->server = server_new();
    if (json_unpack(top, "{ss si ss}", "driver", &driver, "pid", &server->root.pid, "command",
                    &command) != 0)
        return false;
    g_strlcpy(server->root.name, command, sizeof server->root.name);
    manifest->driver = g_strdup(driver);
    manifest->spool = g_strdup(json_string_value(json_object_get(top, "spool")));
    manifest->labels = g_strdup(json_string_value(json_object_get(top, "labels")));
    manifest->criu_options = read_texts(json_object_get(top, "criu_options"));
    bool is_whole = read_gpus(json_object_get(top, "gpus"), &manifest->gpus) &&
                    read_ids(json_object_get(top, "ids"), manifest->ids) &&
                    read_ranks(json_object_get(top, "ranks"), server) &&
                    read_files(json_object_get(top, "contents"), true, manifest->contents) &&
                    read_files(json_object_get(top, "host_files"), false, manifest->host_files) &&
                    read_files(json_object_get(top, "own_files"), false, manifest->own_files);
    FOR_EACH_FILE (file, manifest->own_files)
        is_whole = is_whole && file->copy;
    return is_whole;
}

static bool load(const char *folder, struct manifest *manifest, GError **error)
{
    g_autofree char *path = g_build_filename(folder, MANIFEST_NAME, NULL);
    if (access(path, R_OK) != 0)
        return fail(error,
                    "'%s' is no snapshot that can be read (" MANIFEST_NAME ": %s); name a "
                    "folder from 'ckscope snapshot'",
                    folder, g_strerror(errno));
    json_auto_t *top = json_load_file(path, 0, NULL);
    json_int_t version = json_integer_value(json_object_get(top, "version"));
    bool is_ours = g_strcmp0(json_string_value(json_object_get(top, "format")), FORMAT) == 0;
    if (is_ours && version > VERSION)
        return fail(error, "'%s' has version %lld of the format; use a newer ckscope", folder,
                    version);
    return (is_ours && version > 0 && from_json(top, manifest)) ||
           fail(error, "'%s' is damaged; copy the snapshot again", path);
}

struct manifest *manifest_load(const char *folder, GError **error)
{
    struct manifest *manifest = manifest_new();
    if (!load(folder, manifest, error))
        g_clear_pointer(&manifest, manifest_free);
    return manifest;
}
