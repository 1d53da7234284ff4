#include "control/job/space.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/host.h"
#include "common/units.h"
#include "control/files/room.h"
#include "control/server/store_listing.h"

#define OR_FORCE ", or go on with --force"

/* What is free on one file system. */
struct place {
    dev_t device;
    uint64_t free_bytes;
    uint64_t unpromised_bytes; /* of those, less what the ranks so far may write */
    bool is_memory;
};

/* Host memory that a command may take. */
struct need {
    uint64_t bytes;
    uint64_t stored_bytes;  /* of those, from ranks with a store, where zeros take none */
    const char *full_store; /* a disk whose overflow is among them, or NULL */
};

/* NULL if the folder cannot be reached. */
static struct place *find_place(GPtrArray *places, const char *folder)
{
    struct stat status;
    if (stat(folder, &status) != 0)
        return NULL;
    FOR_EACH (struct place, place, places)
        if (place->device == status.st_dev)
            return place;
    uint64_t free_bytes = folder_free_bytes(folder);
    struct place place = {status.st_dev, free_bytes, free_bytes, folder_is_in_memory(folder)};
    g_ptr_array_add(places, g_memdup2(&place, sizeof place));
    return places->pdata[places->len - 1];
}

/* With reuse, the file of the rank's last checkpoint is rewritten. */
static uint64_t reused_bytes(const struct rank *rank)
{
    if (!rank->setup.reuses_store)
        return 0;
    uint64_t bytes = 0;
    g_autoptr(GPtrArray) files = store_list_of_rank(rank);
    FOR_EACH (struct listed_file, file, files)
        bytes += file->bytes;
    return bytes;
}

/* A full store loses nothing while there is memory: the rank keeps the rest of its bytes there. */
static bool find_need(const struct rank *rank, GPtrArray *places, struct need *need, GError **error)
{
    bool has_left_gpu = rank->state == RANK_CHECKPOINTED || rank->state == RANK_GONE;
    *need = (struct need){.bytes = has_left_gpu ? 0 : rank_bytes(rank)};
    if (has_left_gpu || !rank->setup.store)
        return true;
    g_autofree char *store = process_path(rank->process.pid, rank->setup.store);
    struct place *place = find_place(places, store);
    if (!place)
        return fail(error, "the store of pid %d, %s, cannot be used (%s); create it" OR_FORCE,
                    rank->process.pid, rank->setup.store, g_strerror(errno));
    need->bytes -= at_most(reused_bytes(rank), need->bytes);
    if (!place->is_memory) {
        uint64_t on_disk = at_most(need->bytes, place->unpromised_bytes);
        place->unpromised_bytes -= on_disk;
        need->bytes -= on_disk;
        need->full_store = need->bytes ? rank->setup.store : NULL;
    }
    need->stored_bytes = need->bytes;
    return true;
}

static void add_need(struct need *sum, const struct need *need)
{
    sum->bytes += need->bytes;
    sum->stored_bytes += need->stored_bytes;
    sum->full_store = sum->full_store ?: need->full_store;
}

/* What a snapshot on that device is sure to take. Store files count once their size is known. */
static uint64_t snapshot_bytes(const struct server *server, dev_t device)
{
    uint64_t bytes = server_host_bytes(server);
    FOR_EACH_RANK (rank, server) {
        if (rank->state != RANK_CHECKPOINTED && !rank->setup.store)
            bytes += rank_bytes(rank);
        for (guint i = 0; rank->state == RANK_CHECKPOINTED && i < rank->store_files->len; i++) {
            struct stat status;
            if (stat(g_array_index(rank->store_files, struct rank_store_file, i).our_path,
                     &status) == 0 &&
                status.st_dev != device)
                bytes += status.st_blocks * S_BLKSIZE;
        }
    }
    return bytes;
}

static bool fits_memory(struct need need, int64_t available, const char *where, GError **error)
{
    if (available < 0 || need.bytes <= (uint64_t)available)
        return true;
    uint64_t lacking = need.bytes - available;
    g_autofree char *overflow =
        need.full_store ? g_strdup_printf(" for what does not fit in %s", need.full_store) : NULL;
    g_autofree char *zeros = g_strdup_printf(
        ". Zeros on the GPU take no room, but cannot be counted beforehand: it fits if %s are "
        "zeros, as an unused cache is, and else the server may be killed",
        format_bytes(lacking).text);
    bool can_zeros_help = need.stored_bytes >= lacking;
    return fail(error, "this needs %s%s of host memory%s, and %s is free%s%s; %s" OR_FORCE,
                can_zeros_help ? "up to " : "", format_bytes(need.bytes).text, overflow ?: "",
                format_bytes(available).text, where, can_zeros_help ? zeros : "",
                overflow ? "make room there" : "free some, keep the store on a disk");
}

/* `needs` has an entry for each rank. Ranks in one cgroup share its limit. */
static bool fits_cgroups(const struct server *server, const struct need *needs, GError **error)
{
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH_RANK (rank, server)
        g_ptr_array_add(groups, process_read(rank->process.pid, "cgroup", NULL));
    for (guint i = 0; i < groups->len; i++) {
        struct need shared = {0};
        for (guint other = 0; other < groups->len; other++)
            if (g_strcmp0(groups->pdata[i], groups->pdata[other]) == 0)
                add_need(&shared, &needs[other]);
        const struct rank *rank = server->ranks->pdata[i];
        int64_t available = process_memory_below_limit(rank->process.pid);
        if (!fits_memory(shared, available, " under the cgroup's limit", error))
            return false;
    }
    return true;
}

static bool fits_host(const struct server *server, const char *snapshot, GError **error)
{
    g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof(struct need));
    struct need *needs = (void *)g_array_set_size(list, server->ranks->len)->data;
    struct need all = {0};
    for (guint i = 0; i < server->ranks->len; i++) {
        if (!find_need(server->ranks->pdata[i], places, &needs[i], error))
            return false;
        add_need(&all, &needs[i]);
    }
    const struct place *place = snapshot ? find_place(places, snapshot) : NULL;
    uint64_t bytes = place ? snapshot_bytes(server, place->device) : 0;
    if (place && bytes > place->free_bytes)
        return fail(error, "this needs %s in %s, and %s is free there; make room" OR_FORCE,
                    format_bytes(bytes).text, snapshot, format_bytes(place->free_bytes).text);
    all.bytes += place && place->is_memory ? bytes : 0;
    return fits_cgroups(server, needs, error) &&
           fits_memory(all, host_memory_available(), "", error);
}

/* The old store files of every server that shares a store with this one, live or ended. */
static GPtrArray *list_old_files(const struct server *server)
{
    GPtrArray *all = store_list(NULL, NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH_RANK (rank, server) {
        if (!rank->setup.store || !g_hash_table_add(seen, rank->setup.store))
            continue;
        pid_t viewer = rank->process.pid ?: getpid(); /* a manifest's rank has no process yet */
        g_autofree char *our_folder = process_path(viewer, rank->setup.store);
        g_ptr_array_extend_and_steal(all, store_list(rank->setup.store, our_folder));
    }
    store_list_drop_used(all, server);
    return all;
}

static bool name_old_files(const struct server *server, GError **error)
{
    g_autoptr(GPtrArray) old = list_old_files(server);
    if (!old->len || !error)
        return false;
    g_autoptr(GError) lack = g_steal_pointer(error);
    g_autofree char *named = store_list_describe(old);
    return fail(error, "%s. %s, so " KEPT_FILES_REMEDY, lack->message, named);
}

bool space_on_host(const struct server *server, const char *snapshot, GError **error)
{
    return fits_host(server, snapshot, error) || name_old_files(server, error);
}

bool space_for_image(const struct server *server, uint64_t bytes, GError **error)
{
    struct need need = {.bytes = bytes};
    return (fits_memory(need, host_memory_available(), "", error) &&
            fits_memory(need, process_memory_below_limit(0), " under the cgroup's limit", error)) ||
           name_old_files(server, error);
}
