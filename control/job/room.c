#include "control/job/room.h"

#include <errno.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "common/host.h"
#include "common/units.h"

#define OR_FORCE ", or go on with --force"

/* What is asked of one file system. */
struct demand {
    dev_t device;
    const char *folder; /* as the user knows it */
    uint64_t free_bytes, bytes;
    bool is_memory;
};

/* NULL if the folder cannot be reached. */
static struct demand *demand_on(GPtrArray *demands, const char *our_path, const char *folder)
{
    struct stat status;
    struct statfs system;
    if (stat(our_path, &status) != 0 || statfs(our_path, &system) != 0)
        return NULL;
    for (guint i = 0; i < demands->len; i++)
        if (((struct demand *)demands->pdata[i])->device == status.st_dev)
            return demands->pdata[i];
    struct demand demand = {
        .device = status.st_dev,
        .folder = folder,
        .free_bytes = system.f_blocks ? system.f_bavail * system.f_frsize : UINT64_MAX,
        .is_memory = system.f_type == TMPFS_MAGIC,
    };
    g_ptr_array_add(demands, g_memdup2(&demand, sizeof demand));
    return demands->pdata[demands->len - 1];
}

/* With reuse, the file of its last checkpoint is rewritten. */
static uint64_t reused_bytes(const struct rank *rank, const char *store)
{
    uint64_t bytes = 0;
    g_autofree char *pattern = g_strdup_printf(STORE_NAME_FORMAT, rank->inner_pid, "*");
    g_autoptr(GDir) entries = rank->setup.reuses_store ? g_dir_open(store, 0, NULL) : NULL;
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(store, name, NULL);
        struct stat status;
        if (g_pattern_match_simple(pattern, name) && lstat(path, &status) == 0 &&
            status.st_nlink == 1)
            bytes += status.st_blocks * S_BLKSIZE;
    }
    return bytes;
}

/* Adds to `memory` what the rank's checkpoint takes of it. */
static bool add_checkpoint(const struct rank *rank, GPtrArray *demands, uint64_t *memory,
                           GError **error)
{
    uint64_t bytes = rank_bytes(rank);
    if (rank->state == RANK_CHECKPOINTED)
        return true;
    if (rank->setup.store) {
        g_autofree char *store = process_path(rank->process.pid, rank->setup.store);
        struct demand *demand = demand_on(demands, store, rank->setup.store);
        if (!demand)
            return fail(error, "the store of pid %d, %s, cannot be used (%s); create it" OR_FORCE,
                        rank->process.pid, rank->setup.store, g_strerror(errno));
        bytes -= at_most(reused_bytes(rank, store), bytes);
        demand->bytes += bytes;
        if (!demand->is_memory)
            return true;
    }
    *memory += bytes;
    return true;
}

/* What goes into a snapshot on that device: the processes' memory, and what cannot be linked. */
static uint64_t snapshot_bytes(const struct server *server, dev_t device)
{
    uint64_t bytes = server_host_bytes(server);
    FOR_EACH_RANK (rank, server) {
        g_autofree char *store =
            rank->setup.store ? process_path(rank->process.pid, rank->setup.store) : NULL;
        struct stat status;
        if (store ? stat(store, &status) != 0 || status.st_dev != device
                  : rank->state != RANK_CHECKPOINTED)
            bytes += rank_bytes(rank);
    }
    return bytes;
}

static bool fits_memory(uint64_t bytes, int64_t available, const char *where, GError **error)
{
    return available < 0 || bytes <= (uint64_t)available ||
           fail(error,
                "this needs %s of host memory, and %s is free%s; free some, keep the store on a "
                "disk" OR_FORCE,
                format_bytes(bytes).text, format_bytes(available).text, where);
}

/* `memory` has each rank's need. Those in one cgroup share its limit. */
static bool fits_cgroups(const struct server *server, const GArray *memory, GError **error)
{
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH_RANK (rank, server)
        g_ptr_array_add(groups, process_read(rank->process.pid, "cgroup", NULL));
    for (guint i = 0; i < groups->len; i++) {
        uint64_t bytes = 0;
        for (guint other = 0; other < groups->len; other++)
            if (g_strcmp0(groups->pdata[i], groups->pdata[other]) == 0)
                bytes += g_array_index(memory, uint64_t, other);
        const struct rank *rank = server->ranks->pdata[i];
        int64_t available = process_memory_below_limit(rank->process.pid);
        if (!fits_memory(bytes, available, " under the cgroup's limit", error))
            return false;
    }
    return true;
}

static bool fits_folders(const GPtrArray *demands, GError **error)
{
    for (guint i = 0; i < demands->len; i++) {
        const struct demand *demand = demands->pdata[i];
        if (demand->bytes > demand->free_bytes)
            return fail(error, "this needs %s in %s, and %s is free there; make room" OR_FORCE,
                        format_bytes(demand->bytes).text, demand->folder,
                        format_bytes(demand->free_bytes).text);
    }
    return true;
}

bool room_on_host(const struct server *server, const char *snapshot, GError **error)
{
    g_autoptr(GPtrArray) demands = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) memory = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    uint64_t all_memory = 0;
    for (guint i = 0; i < server->ranks->len; i++) {
        uint64_t bytes = 0;
        if (!add_checkpoint(server->ranks->pdata[i], demands, &bytes, error))
            return false;
        g_array_append_val(memory, bytes);
        all_memory += bytes;
    }
    struct demand *demand = snapshot ? demand_on(demands, snapshot, snapshot) : NULL;
    if (demand) {
        uint64_t bytes = snapshot_bytes(server, demand->device);
        demand->bytes += bytes;
        all_memory += demand->is_memory ? bytes : 0;
    }
    return fits_folders(demands, error) && fits_cgroups(server, memory, error) &&
           fits_memory(all_memory, host_memory_available(), "", error);
}

bool room_for_image(uint64_t bytes, GError **error)
{
    return fits_memory(bytes, host_memory_available(), "", error) &&
           fits_memory(bytes, process_memory_below_limit(0), " under the cgroup's limit", error);
}
