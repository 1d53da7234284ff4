/* What a folder's file system has left. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* INT64_MAX if the file system states no limit, or the folder cannot be reached. */
uint64_t folder_free_bytes(const char *folder);

/* Whether its files take memory, as on tmpfs. */
bool folder_is_in_memory(const char *folder);
