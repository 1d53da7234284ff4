#include <string.h>

#include "analysis/render/json.h"
#include "analysis/render/screen.h"
#include "cli/commands/job_command.h"
#include "cli/process/say.h"
#include "common/units.h"
#include "control/server/json_values.h"
#include "control/server/store_listing.h"

#define STATUS_TIMEOUT "1s"

static const char *server_state(const struct server *server)
{
    enum rank_state first = server_first_rank(server)->state;
    return server_count(server, first) == server->ranks->len ? rank_state_name(first) : "mixed";
}

static bool is_there(const struct rank_store_file *file)
{
    return g_file_test(file->our_path, G_FILE_TEST_EXISTS);
}

static GPtrArray *list_kept_files(const struct server *server, const struct rank *rank)
{
    GPtrArray *files = store_list_of_rank(rank);
    store_list_drop_used(files, server);
    return files;
}

static json_t *kept_files_as_json(const struct server *server, const struct rank *rank)
{
    json_t *list = json_array();
    g_autoptr(GPtrArray) files = list_kept_files(server, rank);
    FOR_EACH (struct listed_file, file, files)
        json_array_append_new(list, json_pack("{so sI}", "path", text_to_json(file->path), "bytes",
                                              (json_int_t)file->bytes));
    return list;
}

static json_t *rank_as_json(const struct server *server, const struct rank *rank)
{
    json_t *files = json_array();
    for (guint i = 0; i < rank->store_files->len; i++) {
        const struct rank_store_file *file =
            &g_array_index(rank->store_files, struct rank_store_file, i);
        json_array_append_new(files, json_pack("{so sI sb}", "path", text_to_json(file->path),
                                               "bytes", (json_int_t)file->header.length, "present",
                                               is_there(file)));
    }
    return json_pack("{si so ss sb ss so so so so so so}", "pid", rank->process.pid, "command",
                     text_to_json(rank->process.name), "state", rank_state_name(rank->state),
                     "preload", rank->setup.has_preload, "mode", setup_mode(&rank->setup), "spool",
                     text_to_json(rank->setup.spool), "store", text_to_json(rank->setup.store),
                     "gpu_memory", shares_to_json(rank), "store_files", files, "labels",
                     labels_to_json(rank->setup.labels), "kept_store_files",
                     kept_files_as_json(server, rank));
}

static void print_json(const struct server *server, const struct gpus *gpus)
{
    json_t *ranks = json_array(), *cards = json_array();
    FOR_EACH_RANK (rank, server)
        json_array_append_new(ranks, rank_as_json(server, rank));
    for (const struct gpu *gpu = gpus->list; gpu < gpus->list + gpus->count; gpu++)
        json_array_append_new(cards,
                              json_pack("{ss ss sI sI}", "uuid", gpu->uuid, "name", gpu->name,
                                        "total_bytes", (json_int_t)gpu->total_bytes, "free_bytes",
                                        (json_int_t)gpu->free_bytes));
    json_print(stdout, json_pack("{si si so ss so so}", "schema", JSON_SCHEMA_VERSION, "pid",
                                 server->root.pid, "command", text_to_json(server->root.name),
                                 "state", server_state(server), "ranks", ranks, "gpus", cards));
}

static void print_memory(struct screen *screen, const struct rank *rank, const struct gpus *gpus)
{
    const char *whence = rank->state == RANK_CHECKPOINTED ? "from" : "on";
    for (guint i = 0; i < rank->shares->len; i++) {
        const struct gpu_share *share = &g_array_index(rank->shares, struct gpu_share, i);
        const struct gpu *gpu = gpus_find(gpus, share->uuid);
        screen_print(screen, STYLE_PLAIN, "%s%s %s GPU %d", i ? ", " : "",
                     format_bytes(share->bytes).text, whence, gpu ? (int)(gpu - gpus->list) : -1);
    }
    if (!rank->is_measured && rank->staged_bytes)
        screen_print(screen, STYLE_PLAIN, "about %s", format_bytes(rank->staged_bytes).text);
}

static void print_rank(struct screen *screen, const struct rank *rank, const struct gpus *gpus)
{
    screen_print(screen, STYLE_PLAIN, "  pid %d (%s)", rank->process.pid, rank->process.name);
    screen_tab(screen, 32);
    screen_print(screen, rank->state > RANK_CHECKPOINTED ? STYLE_RED : STYLE_PLAIN, "%s",
                 rank_state_name(rank->state));
    screen_tab(screen, 46);
    screen_print(screen, STYLE_PLAIN, "%s",
                 rank->setup.has_preload ? setup_mode(&rank->setup) : "no preload");
    screen_tab(screen, 58);
    print_memory(screen, rank, gpus);
    screen_end_line(screen);
    for (guint i = 0; i < rank->store_files->len; i++) {
        const struct rank_store_file *file =
            &g_array_index(rank->store_files, struct rank_store_file, i);
        screen_print(screen, is_there(file) ? STYLE_DIM : STYLE_RED, "    %s%s", file->path,
                     is_there(file) ? "" : " is missing");
        screen_end_line(screen);
    }
}

static bool print_kept_files(struct screen *screen, const struct server *server,
                             const struct rank *rank)
{
    g_autoptr(GPtrArray) files = list_kept_files(server, rank);
    FOR_EACH (struct listed_file, file, files) {
        screen_print(screen, STYLE_YELLOW, "    %s is kept (%s)", file->path,
                     format_bytes(file->bytes).text);
        screen_end_line(screen);
    }
    return files->len > 0;
}

static void print_text(const struct server *server, const struct gpus *gpus)
{
    struct screen screen = screen_open(stdout);
    screen_print(&screen, STYLE_BOLD, "pid %d (%s), %u rank%s: %s", server->root.pid,
                 server->root.name, server->ranks->len, server->ranks->len == 1 ? "" : "s",
                 server_state(server));
    const char *labels = server_first_rank(server)->setup.labels;
    if (labels)
        screen_print(&screen, STYLE_CYAN, " {%s}", labels);
    screen_end_line(&screen);
    bool has_kept_files = false;
    FOR_EACH_RANK (rank, server) {
        print_rank(&screen, rank, gpus);
        has_kept_files |= print_kept_files(&screen, server, rank);
    }
    if (has_kept_files)
        screen_paragraph(&screen, STYLE_CYAN, 2,
                         "Kept files are from earlier checkpoints: " KEPT_FILES_REMEDY);
    for (unsigned i = 0; i < gpus->count; i++)
        screen_paragraph(&screen, STYLE_PLAIN, 2, "GPU %u (%s): %s of %s free", i,
                         gpus->list[i].name, format_bytes(gpus->list[i].free_bytes).text,
                         format_bytes(gpus->list[i].total_bytes).text);
}

static void advise(const struct job *job)
{
    const struct process_stat *holder = server_find_gpu_holder(job->server, false);
    if (holder)
        say("pid %d (%s) holds the GPU's files and cannot be checkpointed", holder->pid,
            holder->name);
    g_autofree char *advice = job_advice(job);
    if (advice)
        say("%s", advice);
}

static bool run_status(char **operands, GError **error)
{
    struct job_options options = {0};
    job_flags.timeout = STATUS_TIMEOUT;
    if (!job_command_prepare(&options, operands[0], error))
        return false;
    struct job job = job_new(options);
    const struct gpus *gpus;
    bool found = job_inspect(&job, &gpus, error);
    if (found) {
        (job_flags.json ? print_json : print_text)(job.server, gpus);
        advise(&job);
    }
    job_clear(&job);
    return found;
}

static const GOptionEntry options[] = {
    {"json", 0, 0, G_OPTION_ARG_NONE, &job_flags.json, "Print it as JSON", NULL},
    G_OPTION_ENTRY_NULL,
};

static const struct example examples[] = {
    {"ckscope status 634", "See a server's ranks, their states and their GPU memory"},
    {0},
};

const struct command status_command = {
    .name = "status",
    .summary = "Show the checkpoint state of each of a server's ranks",
    .description = "Lists every CUDA process in the tree below PID with its state, its GPU memory "
                   "and its store files, and then each GPU's free memory. It changes nothing, and "
                   "does not wait for a rank that is stopped or at work.",
    .operands = "PID",
    .options = options,
    .examples = examples,
    .run = run_status,
};
