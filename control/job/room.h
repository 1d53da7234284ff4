/* Whether the bytes will fit where they are about to go. */
#pragma once

#include "control/server/server.h"

/*
 * For a checkpoint of the ranks that are on a GPU: host memory, and the store's folder. With
 * `snapshot`, a folder, also for what CRIU and the store will put there.
 */
bool room_on_host(const struct server *server, const char *snapshot, GError **error);

/* For CRIU to bring so many bytes back. */
bool room_for_image(uint64_t bytes, GError **error);
