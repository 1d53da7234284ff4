#include "control/snapshot/restore_gpus.h"

#include "control/job/gpu_space.h"

static bool is_used(const struct manifest *manifest, const struct gpu *gpu)
{
    FOR_EACH_RANK (rank, manifest->server)
        if (rank_may_be_on(rank, gpu))
            return true;
    return false;
}

static bool must_move(const struct manifest *manifest, const struct gpus *here)
{
    FOR_EACH_GPU (gpu, &manifest->gpus)
        if (is_used(manifest, gpu) && !gpus_find(here, gpu->uuid))
            return here->count > 0; /* without NVML, nothing tells */
    return false;
}

/* The GPUs that the server used come first, so that they get this host's first and unsplit GPUs. */
static void sort_used_first(const struct manifest *manifest, struct gpus *sorted)
{
    sorted->count = 0;
    FOR_EACH_GPU (gpu, &manifest->gpus)
        if (is_used(manifest, gpu))
            sorted->list[sorted->count++] = *gpu;
    FOR_EACH_GPU (gpu, &manifest->gpus)
        if (!is_used(manifest, gpu))
            sorted->list[sorted->count++] = *gpu;
}

static bool find_places(struct job *job, const struct manifest *manifest, const struct gpus *here,
                        GError **error)
{
    const char *wanted = job->options.device_map;
    job->map.count = 0;
    if (!wanted && !must_move(manifest, here))
        return true;
    struct gpus there;
    sort_used_first(manifest, &there);
    return (!wanted || device_map_parse(wanted, &manifest->gpus, here, &job->map, error)) &&
           job_await_driver(job, error) &&
           device_map_is_supported(job->driver->driver.cuda_version, error) &&
           device_map_complete(&job->map, &there, here, error);
}

bool restore_check_gpus(struct job *job, const struct manifest *manifest, const struct gpus *here,
                        GError **error)
{
    return find_places(job, manifest, here, error) &&
           (job->options.force || space_on_gpus(manifest->server, here, &job->map, error));
}
