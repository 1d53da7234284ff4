/* Splits a row of times into stretches, within each of which they stay at one level. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Two levels differ by at least this factor. */
#define LEVEL_RATIO 1.15

struct level {
    unsigned first; /* an index into the times */
    unsigned count;
    int64_t median_ns;
};

/* `times` holds int64_t, in the order they happened. Returns the struct level that tile them. */
GArray *levels_find(const GArray *times);
