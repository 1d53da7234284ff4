#include "control/job/head_start.h"

#include "common/units.h"

/* A smaller copy would end before the next rank is set up. */
#define LEAST_BYTES (4 * GIB)

/* Names a GPU on which the rank is known to be large; else NULL. */
static const char *main_gpu(const struct rank *rank, const struct gpus *gpus)
{
    if (!rank->is_measured)
        return gpus_within_reach(gpus) == 1 && rank_bytes(rank) >= LEAST_BYTES ? "the only" : NULL;
    for (guint i = 0; i < rank->shares->len; i++) {
        const struct gpu_share *share = &g_array_index(rank->shares, struct gpu_share, i);
        if (share->bytes >= LEAST_BYTES)
            return share->uuid;
    }
    return NULL;
}

unsigned head_start_wave(const GPtrArray *ranks, guint index, const struct gpus *gpus)
{
    const char *gpu = main_gpu(ranks->pdata[index], gpus);
    unsigned wave = 0;
    for (guint i = 0; gpu && i < index; i++)
        wave += g_strcmp0(main_gpu(ranks->pdata[i], gpus), gpu) == 0;
    return wave;
}
