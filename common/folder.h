#pragma once

#include <stdbool.h>

/* Like `mkdir -p` of an absolute path, without allocating. On failure errno has the cause. */
bool folder_make(const char *path);
