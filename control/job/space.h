/* Whether the bytes will fit where they are about to go. */
#pragma once

#include "control/server/server.h"

/*
 * Checks that host memory and the store's folder can take a checkpoint of the ranks that are on a
 * GPU. Given `snapshot`, a folder, it also checks what CRIU and the store will put there.
 */
bool space_on_host(const struct server *server, const char *snapshot, GError **error);

/* Checks that host memory can take so many bytes of the image of a manifest's server. */
bool space_for_image(const struct server *server, uint64_t bytes, GError **error);
