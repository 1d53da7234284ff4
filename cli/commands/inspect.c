#include <fcntl.h>

#include "analysis/render/json.h"
#include "analysis/render/screen.h"
#include "cli/options/command.h"
#include "cli/process/say.h"
#include "control/server/json_values.h"
#include "control/snapshot/saved.h"

static gboolean as_json;

/* What a snapshot takes on its file system, which holes make less than its files' sizes. */
struct sizes {
    uint64_t all, gpu, host, files;
};

static struct sizes measure(const struct saved *saved)
{
    struct sizes sizes = {0};
    FOR_EACH (struct snapshot_part, part, saved->manifest->contents) {
        struct stat status;
        uint64_t bytes = fstatat(saved->fd, part->path, &status, 0) == 0
                             ? (uint64_t)status.st_blocks * S_BLKSIZE
                             : 0;
        sizes.all += bytes;
        if (part_has_gpu_memory(part))
            sizes.gpu += bytes;
        else if (g_str_has_prefix(part->path, SNAPSHOT_IMAGES "/") ||
                 g_str_has_prefix(part->path, SNAPSHOT_MEMORY "/"))
            sizes.host += bytes;
        else
            sizes.files += bytes;
    }
    return sizes;
}

static bool is_needed_from_host(const struct held_file *file)
{
    return !file->has_copy && (file->kind == HELD_HOST_FILE || file->kind == HELD_WRITTEN_FILE ||
                               file->kind == HELD_HOST_PATH);
}

static uint64_t bytes_on(const struct manifest *manifest, const struct gpu *gpu)
{
    uint64_t bytes = 0;
    FOR_EACH_RANK (rank, manifest->server)
        for (guint i = 0; i < rank->shares->len; i++)
            if (g_str_equal(g_array_index(rank->shares, struct gpu_share, i).uuid, gpu->uuid))
                bytes += g_array_index(rank->shares, struct gpu_share, i).bytes;
    return bytes;
}

static json_t *to_json(const struct saved *saved)
{
    const struct manifest *manifest = saved->manifest;
    struct sizes sizes = measure(saved);
    json_t *gpus = json_array(), *files = json_array();
    FOR_EACH_GPU (gpu, &manifest->gpus)
        json_array_append_new(gpus, json_pack("{ss so sI}", "uuid", gpu->uuid, "name",
                                              text_to_json(gpu->name), "bytes",
                                              (json_int_t)bytes_on(manifest, gpu)));
    FOR_EACH_HELD (file, manifest->holdings)
        json_array_append_new(files, json_pack("{so ss sI sb sb}", "path", text_to_json(file->path),
                                               "kind", held_kind_name(file->kind), "bytes",
                                               (json_int_t)file->size, "copied", file->has_copy,
                                               "needed", is_needed_from_host(file)));
    return json_pack(
        "{so si so so so so si si so sI sI sI sI so so so so so}", "path",
        text_to_json(saved->path), "version", manifest->version, "ckscope",
        text_to_json(manifest->ckscope), "host", text_to_json(manifest->host), "created",
        text_to_json(manifest->created), "command", text_to_json(manifest->server->root.name),
        "pid", manifest->server->root.pid, "ranks", manifest->server->ranks->len, "labels",
        labels_to_json(manifest->labels), "bytes", (json_int_t)sizes.all, "store_bytes",
        (json_int_t)sizes.gpu, "process_bytes", (json_int_t)sizes.host, "copied_bytes",
        (json_int_t)sizes.files, "driver", text_to_json(manifest->driver), "gpus", gpus,
        "cpu_features", texts_to_json(manifest->cpu_features), "listeners",
        texts_to_json(manifest->listeners), "files", files);
}

#define ROW(screen, name, ...)                                                                     \
    do {                                                                                           \
        screen_print(screen, STYLE_DIM, "  %s", name);                                             \
        screen_tab(screen, 11);                                                                    \
        screen_print(screen, STYLE_PLAIN, __VA_ARGS__);                                            \
        screen_end_line(screen);                                                                   \
    } while (0)

static void print_needs(struct screen *screen, const struct manifest *manifest)
{
    ROW(screen, "needs", "driver %s", *manifest->driver ? manifest->driver : "of unknown version");
    FOR_EACH_GPU (gpu, &manifest->gpus)
        ROW(screen, "", "a GPU of the kind %s, with %s free", gpu->name,
            format_bytes(bytes_on(manifest, gpu)).text);
    if (*manifest->cpu_features)
        ROW(screen, "", "a CPU with the same %u sets of instructions",
            g_strv_length(manifest->cpu_features));
    unsigned needed = 0;
    FOR_EACH_HELD (file, manifest->holdings)
        needed += is_needed_from_host(file);
    ROW(screen, "", "%u of the host's files and folders, which --json lists", needed);
    if (manifest->ids->len)
        ROW(screen, "", "%u pids, from %d to %d", manifest->ids->len,
            g_array_index(manifest->ids, pid_t, 0),
            g_array_index(manifest->ids, pid_t, manifest->ids->len - 1));
    for (char **listener = manifest->listeners; *listener; listener++)
        ROW(screen, "", "the port %s", *listener);
}

static void print_text(struct screen *screen, const struct saved *saved)
{
    const struct manifest *manifest = saved->manifest;
    const struct server *server = manifest->server;
    struct sizes sizes = measure(saved);
    screen_print(screen, STYLE_BOLD, "%s: %s, %u rank%s", saved->path, server->root.name,
                 server->ranks->len, server->ranks->len == 1 ? "" : "s");
    if (manifest->labels)
        screen_print(screen, STYLE_CYAN, " {%s}", manifest->labels);
    screen_end_line(screen);
    ROW(screen, "made", "%.19s UTC on %s, by ckscope %s", manifest->created ?: "?",
        manifest->host ?: "?", manifest->ckscope ?: "?");
    ROW(screen, "size", "%s: %s of the store, %s of the processes, %s of copied files",
        format_bytes(sizes.all).text, format_bytes(sizes.gpu).text, format_bytes(sizes.host).text,
        format_bytes(sizes.files).text);
    print_needs(screen, manifest);
}

/* One folder that is no snapshot does not keep the others from being shown. */
static bool run_inspect(char **operands, GError **error)
{
    struct screen screen = screen_open(stdout);
    json_t *snapshots = json_array();
    GError *failure = NULL;
    for (; *operands; operands++) {
        GError *problem = NULL;
        g_autoptr(Saved) saved = saved_open(*operands, &problem);
        if (problem && failure)
            say("%s", failure->message);
        if (problem) {
            g_clear_error(&failure);
            failure = problem;
        } else if (as_json) {
            json_array_append_new(snapshots, to_json(saved));
        } else {
            print_text(&screen, saved);
        }
    }
    if (as_json)
        json_print(stdout,
                   json_pack("{si sO}", "schema", JSON_SCHEMA_VERSION, "snapshots", snapshots));
    json_decref(snapshots);
    if (failure)
        g_propagate_error(error, failure);
    return !failure;
}

static const GOptionEntry options[] = {
    {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print it as JSON, with every file", NULL},
    G_OPTION_ENTRY_NULL,
};

static const struct example examples[] = {
    {"ckscope inspect llama", "See what a snapshot is, and what it needs of a host"},
    {0},
};

const struct command inspect_command = {
    .name = "inspect",
    .summary = "Show what snapshots are, and what they need",
    .description = "Prints each snapshot's server, its size, when it was made, and what a host "
                   "needs to restore it. It reads the manifest alone: 'ckscope restore --check' "
                   "tells whether this host will do.",
    .operands = "DIR...",
    .options = options,
    .examples = examples,
    .run = run_inspect,
};
