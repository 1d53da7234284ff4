/* Whether the bytes will fit where they are about to go. */
#pragma once

#include "control/driver/device_map.h"
#include "control/server/server.h"

/*
 * For a checkpoint of the ranks that are on a GPU: host memory, and the store's folder. With
 * `snapshot`, a folder, also for what CRIU and the store will put there.
 */
bool room_on_host(const struct server *server, const char *snapshot, GError **error);

/* For CRIU to bring so many bytes back. */
bool room_for_image(uint64_t bytes, GError **error);

/* For a restore of the checkpointed ranks. It looks at their `shares` and `staged_bytes` alone. */
bool room_on_gpus(const struct server *server, const struct gpus *gpus,
                  const struct device_map *map, GError **error);
