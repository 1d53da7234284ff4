#include "control/server/suspension.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "common/host.h"
#include "control/server/json_values.h"

#define NAME_FORMAT "%d-%" PRIu64 ".json"

/*
 * Root has the same folder in a service as in a login. Containers may share it, and to each of them
 * the others' processes would seem to have ended.
 */
static char *folder_path(void)
{
    const char *parent = geteuid() == 0 ? "/run" : g_get_user_runtime_dir();
    return g_strdup_printf("%s/ckscope/pid-namespace-%" PRIu64, parent, host_pid_namespace());
}

static char *record_path(const struct rank *rank)
{
    g_autofree char *folder = folder_path();
    return g_strdup_printf("%s/" NAME_FORMAT, folder, rank->process.pid, rank->process.start_ticks);
}

static json_t *store_file_ids(const struct rank *rank)
{
    json_t *ids = json_array();
    for (guint i = 0; i < rank->store_files->len; i++) {
        const struct rank_store_file *file =
            &g_array_index(rank->store_files, struct rank_store_file, i);
        json_array_append_new(ids, json_string(store_id_text(file->header.id).text));
    }
    return ids;
}

static void remove_stale_records(const char *folder)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        struct process_stat then, now;
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (sscanf(name, NAME_FORMAT, &then.pid, &then.start_ticks) == 2 &&
            !(process_stat(then.pid, &now) && now.start_ticks == then.start_ticks))
            unlink(path);
    }
}

void suspension_save(const struct rank *rank)
{
    g_autofree char *folder = folder_path();
    g_autofree char *path = record_path(rank);
    struct stop_counts stops = setup_read_stops(rank->process.pid);
    json_auto_t *record =
        json_pack("{sI so so si si}", "staged_bytes", (json_int_t)rank->staged_bytes, "gpu_memory",
                  shares_to_json(rank), "store_files", store_file_ids(rank), "dumps", stops.dumps,
                  "stops", stops.all);
    g_mkdir_with_parents(folder, 0700);
    remove_stale_records(folder);
    json_dump_file(record, path, 0);
}

/*
 * The rank's setup was read before this command woke its thread. A stop that shows only now found
 * the thread asleep, and so a dump can be told from a pause.
 */
static bool rules_out_a_dump(const struct rank *rank, const json_t *record)
{
    return json_integer_value(json_object_get(record, "stops")) == rank->setup.stops.all &&
           json_integer_value(json_object_get(record, "dumps")) ==
               setup_read_stops(rank->process.pid).dumps;
}

void suspension_load(struct rank *rank)
{
    g_autofree char *path = record_path(rank);
    json_auto_t *record = json_load_file(path, 0, NULL);
    json_auto_t *ids = store_file_ids(rank);
    uint64_t staged_bytes = json_integer_value(json_object_get(record, "staged_bytes"));
    if (staged_bytes != rank->staged_bytes ||
        !json_equal(ids, json_object_get(record, "store_files")))
        return;
    shares_from_json(rank, json_object_get(record, "gpu_memory"));
    rank->owns_store_files = rules_out_a_dump(rank, record);
}

void suspension_forget(const struct rank *rank)
{
    g_autofree char *path = record_path(rank);
    unlink(path);
}
