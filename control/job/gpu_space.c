#include "control/job/gpu_space.h"

#include "common/units.h"

/* A restore takes a little more than the process had, while it runs. */
#define GPU_MARGIN (32 * MIB)

#define OR_FORCE ", or go on with --force"

static uint64_t bytes_bound_for(const struct rank *rank, const struct gpu *gpu,
                                const struct device_map *map)
{
    uint64_t bytes = 0;
    for (guint i = 0; i < rank->shares->len; i++) {
        const struct gpu_share *share = &g_array_index(rank->shares, struct gpu_share, i);
        if (g_str_equal(device_map_apply(map, share->uuid), gpu->uuid))
            bytes += share->bytes;
    }
    return bytes;
}

/*
 * A rank that was not measured may go to any GPU. Each GPU is taken to get the largest such rank,
 * or an even share of them all if that is more.
 */
static bool fits_gpu(const struct server *server, const struct gpus *gpus, const struct gpu *gpu,
                     const struct device_map *map, GError **error)
{
    unsigned number = gpu - gpus->list;
    uint64_t measured = 0, largest = 0, estimated = 0;
    FOR_EACH_RANK (rank, server) {
        if (rank->state == RANK_CHECKPOINTED && rank->is_measured) {
            measured += bytes_bound_for(rank, gpu, map);
        } else if (rank->state == RANK_CHECKPOINTED) {
            largest = MAX(largest, rank->staged_bytes);
            estimated += rank->staged_bytes;
        }
    }
    uint64_t needed = measured + MAX(largest, estimated / gpus_within_reach(gpus));
    if (needed && (gpu->is_split || !gpu->total_bytes))
        return fail(
            error,
            "%s GPU %u, so the room there is unknown, and a restore that does not fit ruins "
            "the server; make sure that %s is free for it, and go on with --force",
            gpu->is_split ? "MIG has split" : "NVML does not tell the memory of", number,
            format_bytes(needed + GPU_MARGIN).text);
    if (!needed || needed + GPU_MARGIN <= gpu->free_bytes)
        return true;
    return fail(error,
                "the server %s %s on GPU %u, which has %s free, and a restore that does not fit "
                "ruins it for good; free the GPU's memory%s",
                estimated ? "may need" : "needs", format_bytes(needed + GPU_MARGIN).text, number,
                format_bytes(gpu->free_bytes).text,
                estimated ? ", or use --force if this estimate is wrong" : " and try again");
}

static bool reaches_its_gpus(const struct server *server, const struct gpus *gpus,
                             const struct device_map *map, GError **error)
{
    FOR_EACH_RANK (rank, server) {
        for (guint i = 0; rank->state == RANK_CHECKPOINTED && i < rank->shares->len; i++) {
            const char *uuid = g_array_index(rank->shares, struct gpu_share, i).uuid;
            if (!gpus_find(gpus, device_map_apply(map, uuid)))
                return fail(error,
                            "NVML does not show %s, which the server was on, so the room there is "
                            "unknown; run ckscope where nvidia-smi -L lists it" OR_FORCE,
                            uuid);
        }
    }
    return true;
}

bool space_on_gpus(const struct server *server, const struct gpus *gpus,
                   const struct device_map *map, GError **error)
{
    if (!gpus_within_reach(gpus) && server_count(server, RANK_CHECKPOINTED))
        return fail(error,
                    "NVML shows no GPU, so its free memory is unknown, and a restore that does not "
                    "fit ruins the server; install libnvidia-ml.so.1" OR_FORCE);
    FOR_EACH_GPU (gpu, gpus)
        if (!fits_gpu(server, gpus, gpu, map, error))
            return false;
    return reaches_its_gpus(server, gpus, map, error);
}
