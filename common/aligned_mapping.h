#pragma once

#include <stddef.h>

/* Private, anonymous memory on a huge page's boundary, or NULL. munmap() of `length` ends it. */
char *map_aligned(size_t length, int protection, int flags);
