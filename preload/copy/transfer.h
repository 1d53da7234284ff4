/* One chunk, shared among the pool. The two ranges of a copy do not overlap. */
#pragma once

#include <stdbool.h>

#include "common/units.h"
#include "preload/copy/vector.h"

/* Below this, handing out the work costs more than doing it. */
#define SMALLEST_SHARED_COPY (64 * KIB)

void transfer_copy(copy_function *copy, void *into, const void *from, size_t size);

bool transfer_is_zero(const void *bytes, size_t size);

/* The same on this thread alone. */
bool bytes_are_zero(const char *bytes, size_t size);
