/* Whether a restore will fit on the GPUs. */
#pragma once

#include "control/driver/device_map.h"
#include "control/server/server.h"

/*
 * Checks a restore of the checkpointed ranks. It looks at their `shares` and `staged_bytes` alone.
 */
bool space_on_gpus(const struct server *server, const struct gpus *gpus,
                   const struct device_map *map, GError **error);
