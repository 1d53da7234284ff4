/* Which GPU takes the place of which in a restore. */
#pragma once

#include "common/cuda_checkpoint.h"
#include "common/error.h"
#include "control/driver/gpus.h"

struct device_map {
    unsigned count; /* 0: each stays where it was */
    struct {
        char old[GPU_UUID_SIZE];
        char new[GPU_UUID_SIZE];
    } pairs[GPUS_MAX];
};

/*
 * "OLD=NEW,...", each a UUID or a number as nvidia-smi counts: among `then` for OLD, and among
 * `now` for NEW.
 */
bool device_map_parse(const char *text, const struct gpus *then, const struct gpus *now,
                      struct device_map *map, GError **error);

/*
 * The driver wants a GPU of the same kind for each of `then`, used or not, and even if
 * CUDA_VISIBLE_DEVICES hid it. A GPU that the map lacks stays in its place if it can, and otherwise
 * takes the next free GPU.
 */
bool device_map_complete(struct device_map *map, const struct gpus *then, const struct gpus *now,
                         GError **error);

/* `cuda_version` is the driver's. */
bool device_map_is_supported(int cuda_version, GError **error);

/* The UUID of the GPU that takes the place of `uuid`. */
const char *device_map_apply(const struct device_map *map, const char *uuid);

/* Writes the map in the form that the driver takes. Returns the number of pairs. */
unsigned device_map_encode(const struct device_map *map, struct cuda_gpu_pair pairs[GPUS_MAX]);
