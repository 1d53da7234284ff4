/* Where in a dumped tree's memory another process may write, before any of its threads has run. */
#pragma once

#include <stdint.h>

#include "common/error.h"

/* What a pagemap calls `start` to `end` is written at `address` in that process. */
struct window {
    uint64_t start, end;
    uint64_t pid, address;
    bool is_shared;
};

/*
 * For the name of each pagemap, a GArray of struct window, in order and without overlap. NULL if
 * the image cannot be read.
 */
GHashTable *image_windows_read(const char *folder);
