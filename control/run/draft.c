/* An entry while one start makes or pulls its snapshot. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "control/files/room.h"
#include "control/files/scratch.h"
#include "control/run/entry.h"
#include "control/run/inputs.h"
#include "control/server/json_values.h"
#include "control/snapshot/manifest.h"

/* A failure is remembered for this long. A try that was killed is repeated once. */
#define FAILURE_SECONDS (24L * 3600)
#define MOST_KILLED 2

/* A failure no longer counts once anything that may have caused it has changed. */
static bool would_fail_again(const struct draft *draft, const json_t *last)
{
    g_autofree char *inputs = g_build_filename(draft->path, ENTRY_INPUTS, NULL);
    g_autoptr(GPtrArray) changes = obstacles_new();
    uint64_t free_then = record_number(last, "free_bytes");
    if (!json_is_string(json_object_get(last, "failure")) ||
        !json_equal(json_object_get(last, "host"), json_object_get(draft->record, "host")) ||
        time(NULL) - record_number(last, "time") > FAILURE_SECONDS ||
        folder_free_bytes(draft->path) > free_then + free_then / 4)
        return false;
    inputs_check(inputs, changes);
    return !changes->len;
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
    if ((draft->lock = entry_lock(draft->path, LOCK_EX)) >= 0)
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
    entry_remove_bulk(draft->path);
    g_autofree char *host = recipe_host_abilities();
    draft->record = json_pack("{sO ss}", "facts", recipe->facts, "host", host);
    json_auto_t *last = entry_read_record(draft->path);
    bool counts = would_fail_again(draft, last);
    json_int_t killed = counts ? record_number(last, "killed") : 0;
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
    json_auto_t *last = entry_read_record(draft->path);
    const char *failure = json_string_value(json_object_get(last, "failure"));
    if (failure && record_number(last, "time") >= since) {
        close(draft->lock);
        *cause = START_CAUSE_REGISTRY;
        return fail(error, "%s", failure);
    }
    g_autofree char *inputs = g_build_filename(draft->path, ENTRY_INPUTS, NULL);
    entry_remove_bulk(draft->path);
    unlink(inputs);
    draft->record = json_object();
    return true;
}

bool draft_unpack(struct draft *draft, GError **error)
{
    g_autofree char *inside = g_build_filename(draft->path, ENTRY_SNAPSHOT, SNAPSHOT_RUN, NULL);
    json_decref(draft->record);
    draft->record = entry_read_record(inside);
    return entry_copy_own_files(inside, draft->path, error);
}

static bool write_record(const struct draft *draft, GError **error)
{
    g_autofree char *path = g_build_filename(draft->path, ENTRY_RECORD, NULL);
    g_autofree char *text = json_dumps(draft->record, JSON_INDENT(2));
    return g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, error);
}

static bool write_failure(const struct draft *draft, const char *failure, GError **error)
{
    json_object_update_new(draft->record, json_pack("{so sI sI}", "failure", text_to_json(failure),
                                                    "time", (json_int_t)time(NULL), "free_bytes",
                                                    (json_int_t)folder_free_bytes(draft->path)));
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
    entry_remove_bulk(draft->path);
    json_object_del(draft->record, "killed");
    if (!failure || !write_failure(draft, failure, NULL))
        scratch_remove(draft->path);
    close(draft->lock);
}
