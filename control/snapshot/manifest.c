#include "control/snapshot/manifest.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "control/server/addresses.h"
#include "control/server/json_values.h"
#include "control/snapshot/manifest_files.h"

#define FORMAT "ckscope snapshot"
#define VERSION 2

static void free_part(void *part)
{
    g_free(((struct snapshot_part *)part)->path);
    g_free(part);
}

struct manifest *manifest_new(void)
{
    struct manifest *manifest = g_new0(struct manifest, 1);
    manifest->version = VERSION;
    manifest->ids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    manifest->contents = g_ptr_array_new_with_free_func(free_part);
    return manifest;
}

void manifest_free(struct manifest *manifest)
{
    g_free(manifest->ckscope);
    g_free(manifest->host);
    g_free(manifest->created);
    g_free(manifest->driver);
    g_strfreev(manifest->cpu_features);
    g_clear_pointer(&manifest->addresses, g_array_unref);
    g_strfreev(manifest->listeners);
    g_array_unref(manifest->ids);
    g_free(manifest->spool);
    g_free(manifest->labels);
    g_strfreev(manifest->criu_options);
    g_ptr_array_unref(manifest->contents);
    g_clear_pointer(&manifest->holdings, holdings_free);
    g_clear_pointer(&manifest->server, server_free);
    g_free(manifest);
}

struct snapshot_part *manifest_add_part(struct manifest *manifest, const char *path, uint64_t size)
{
    struct snapshot_part *part = g_new(struct snapshot_part, 1);
    *part = (struct snapshot_part){.path = g_strdup(path), .size = size};
    g_ptr_array_add(manifest->contents, part);
    return part;
}

static json_t *addresses_to_json(const GArray *addresses)
{
    json_t *list = json_array();
    for (guint i = 0; i < addresses->len; i++) {
        const struct host_address *own = &g_array_index(addresses, struct host_address, i);
        json_array_append_new(list, json_pack("{ss so}", "address", address_text(own->address).text,
                                              "interface", text_to_json(own->interface)));
    }
    return list;
}

static json_t *to_json(const struct manifest *manifest, const struct server *server)
{
    json_t *gpus = json_array(), *ids = json_array(), *ranks = json_array();
    for (const struct gpu *gpu = manifest->gpus.list;
         gpu < manifest->gpus.list + manifest->gpus.count; gpu++)
        json_array_append_new(gpus, json_pack("{ss ss}", "uuid", gpu->uuid, "name", gpu->name));
    for (guint i = 0; i < manifest->ids->len; i++)
        json_array_append_new(ids, json_integer(g_array_index(manifest->ids, pid_t, i)));
    FOR_EACH_RANK (rank, server)
        json_array_append_new(ranks, json_pack("{si sI sI so so*}", "pid", rank->inner_pid, "user",
                                               (json_int_t)rank->user, "staged_bytes",
                                               (json_int_t)rank->staged_bytes, "gpu_memory",
                                               shares_to_json(rank), "store",
                                               manifest_path_to_json(rank->setup.store)));
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *created = g_date_time_format_iso8601(now);

    json_t *top =
        json_pack("{ss si ss}", "format", FORMAT, "version", VERSION, "ckscope", CKSCOPE_VERSION);
    json_object_set_new(top, "host", text_to_json(g_get_host_name()));
    json_object_set_new(top, "created", json_string(created));
    json_object_set_new(top, "driver", text_to_json(manifest->driver));
    json_object_set_new(top, "gpus", gpus);
    json_object_set_new(top, "cpu_features", texts_to_json(manifest->cpu_features));
    json_object_set_new(top, "addresses", addresses_to_json(manifest->addresses));
    json_object_set_new(top, "listeners", texts_to_json(manifest->listeners));
    json_object_set_new(top, "pid", json_integer(server->root.pid));
    json_object_set_new(top, "command", text_to_json(server->root.name));
    json_object_set_new(top, "ids", ids);
    json_object_set_new(top, "spool", manifest_path_to_json(manifest->spool) ?: json_null());
    json_object_set_new(top, "labels", text_to_json(manifest->labels));
    json_object_set_new(top, "criu_options", texts_to_json(manifest->criu_options));
    json_object_set_new(top, "ranks", ranks);
    manifest_add_files(manifest, top);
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

static bool read_ranks(json_t *list, const struct manifest *manifest)
{
    struct server *server = manifest->server;
    for (size_t i = 0; i < json_array_size(list); i++) {
        struct rank *rank = server_add_rank(server);
        json_int_t user, staged_bytes;
        json_t *item = json_array_get(list, i), *shares;
        if (json_unpack(item, "{si sI sI so}", "pid", &rank->inner_pid, "user", &user,
                        "staged_bytes", &staged_bytes, "gpu_memory", &shares) != 0)
            return false;
        rank->state = RANK_CHECKPOINTED;
        rank->user = user;
        rank->staged_bytes = staged_bytes;
        rank->setup.store = manifest_path_from_json(manifest, json_object_get(item, "store"));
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

static bool read_addresses(json_t *list, GArray *addresses)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        struct host_address own;
        const char *address, *interface;
        if (json_unpack(json_array_get(list, i), "{ss ss}", "address", &address, "interface",
                        &interface) != 0 ||
            !address_parse(address, &own.address))
            return false;
        g_strlcpy(own.interface, interface, sizeof own.interface);
        g_array_append_val(addresses, own);
    }
    return true;
}

static char *read_text(const json_t *top, const char *key)
{
    return g_strdup(json_string_value(json_object_get(top, key)));
}

/* Returns the key whose value is wrong or absent, or NULL. */
static const char *from_json(json_t *top, struct manifest *manifest)
{
    struct server *server = manifest->server = server_new();
    g_autofree char *format = read_text(top, "format");
    g_autofree char *command = read_text(top, "command");
    g_strlcpy(server->root.name, command ?: "", sizeof server->root.name);
    server->root.pid = json_integer_value(json_object_get(top, "pid"));
    manifest->ckscope = read_text(top, "ckscope");
    manifest->host = read_text(top, "host");
    manifest->created = read_text(top, "created");
    manifest->driver = read_text(top, "driver");
    manifest->spool = manifest_path_from_json(manifest, json_object_get(top, "spool"));
    manifest->labels = read_text(top, "labels");
    manifest->criu_options = read_texts(json_object_get(top, "criu_options"));
    manifest->cpu_features = read_texts(json_object_get(top, "cpu_features"));
    manifest->listeners = read_texts(json_object_get(top, "listeners"));
    manifest->addresses = g_array_new(FALSE, FALSE, sizeof(struct host_address));
    manifest->holdings = holdings_new();

    const struct {
        const char *key;
        bool is_right;
    } keys[] = {
        {"format", g_strcmp0(format, FORMAT) == 0},
        {"version", manifest->version > 0},
        {"driver", manifest->driver},
        {"pid", server->root.pid > 0},
        {"command", command},
        {"gpus", read_gpus(json_object_get(top, "gpus"), &manifest->gpus)},
        {"addresses", read_addresses(json_object_get(top, "addresses"), manifest->addresses)},
        {"ids", read_ids(json_object_get(top, "ids"), manifest->ids)},
        {"ranks", read_ranks(json_object_get(top, "ranks"), manifest)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (!keys[i].is_right)
            return keys[i].key;
    return manifest_read_files(manifest, top);
}

static bool load(const char *folder, const char *name, struct manifest *manifest, GError **error)
{
    g_autofree char *path = g_build_filename(folder, MANIFEST_NAME, NULL);
    g_autofree char *shown = g_build_filename(name, MANIFEST_NAME, NULL);
    if (access(path, R_OK) != 0)
        return fail(error,
                    "'%s' is no snapshot that can be read (" MANIFEST_NAME ": %s); name a "
                    "folder from 'ckscope snapshot'",
                    name, g_strerror(errno));
    json_error_t syntax;
    json_auto_t *top = json_load_file(path, 0, &syntax);
    if (!top)
        return fail(error, "'%s' is damaged at line %d, column %d: %s; copy the snapshot again",
                    shown, syntax.line, syntax.column, syntax.text);
    json_int_t version = json_integer_value(json_object_get(top, "version"));
    if (version > VERSION &&
        g_strcmp0(json_string_value(json_object_get(top, "format")), FORMAT) == 0)
        return fail(error, "'%s' has version %lld of the format; use a newer ckscope", name,
                    version);
    manifest->version = CLAMP(version, 0, VERSION);
    const char *key = from_json(top, manifest);
    if (key)
        return fail(error, "'%s' is damaged in its key \"%s\"; copy the snapshot again", shown,
                    key);
    return version == 1 || manifest_is_sealed(top) ||
           fail(error, "'%s' is damaged: its lists fail their hash; copy the snapshot again",
                shown);
}

struct manifest *manifest_load(const char *folder, const char *name, GError **error)
{
    struct manifest *manifest = manifest_new();
    if (!load(folder, name, manifest, error))
        g_clear_pointer(&manifest, manifest_free);
    return manifest;
}
