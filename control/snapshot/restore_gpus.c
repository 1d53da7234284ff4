#include "control/snapshot/restore_gpus.h"

#include "control/job/gpu_room.h"

static bool is_used(const struct manifest *manifest, const struct gpu *gpu)
{
    FOR_EACH_RANK (rank, manifest->server) {
        if (!rank->is_measured)
            return true;
        for (guint i = 0; i < rank->shares->len; i++)
            if (g_str_equal(g_array_index(rank->shares, struct gpu_share, i).uuid, gpu->uuid))
                return true;
    }
    return false;
}

/* The used ones come first, so that they are the ones that find a place on a host with fewer. */
static unsigned sort_used_first(const struct manifest *manifest, struct gpus *sorted)
{
    const struct gpus *all = &manifest->gpus;
    sorted->count = 0;
    for (unsigned i = 0; i < all->count; i++)
        if (is_used(manifest, &all->list[i]))
            sorted->list[sorted->count++] = all->list[i];
    unsigned used = sorted->count;
    for (unsigned i = 0; i < all->count; i++)
        if (!is_used(manifest, &all->list[i]))
            sorted->list[sorted->count++] = all->list[i];
    return used;
}

static bool find_places(struct job *job, const struct manifest *manifest, const struct gpus *here,
                        GError **error)
{
    struct gpus sorted, *there = &sorted;
    unsigned used = sort_used_first(manifest, there), absent = 0;
    if (used > here->count)
        return fail(error, "the server was on %u GPUs, and this host has %u", used, here->count);
    for (unsigned i = 0; i < used; i++)
        absent += !gpus_find(here, there->list[i].uuid);

    const char *wanted = job->options.device_map;
    if (wanted && !device_map_parse(wanted, &manifest->gpus, here, &job->map, error))
        return false;
    if (!wanted && absent)
        device_map_in_order(there, here, &job->map);

    for (const struct gpu *old = there->list; old < there->list + used; old++) {
        const struct gpu *place = gpus_find(here, device_map_apply(&job->map, old->uuid));
        if (!place)
            return fail(error, "--device-map leaves no place for %s; name one", old->uuid);
        if (!g_str_equal(place->name, old->name))
            return fail(error,
                        "the server was on a %s, and would come to a %s; name a GPU of the same "
                        "kind with --device-map",
                        old->name, place->name);
    }
    return true;
}

bool restore_check_gpus(struct job *job, const struct manifest *manifest, const struct gpus *here,
                        GError **error)
{
    return (!here->count || find_places(job, manifest, here, error)) &&
           (job->options.force || room_on_gpus(manifest->server, here, &job->map, error));
}
