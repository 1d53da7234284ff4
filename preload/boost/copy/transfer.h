/* One chunk, shared among the pool. The two ranges of a copy do not overlap. */
#pragma once

#include <stdbool.h>

#include "preload/boost/copy/vector.h"

void transfer_copy(stream_function *copy, void *into, const void *from, size_t size);

bool transfer_is_zero(const void *bytes, size_t size);

/* Makes a range of a private anonymous mapping zero. Returns how much of it takes no memory. */
size_t transfer_zeros(void *into, size_t size);
