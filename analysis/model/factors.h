/* Which inputs of a `ckscope probe` sweep change the time. */
#pragma once

#include "analysis/timeline/timeline.h"

enum input {
    INPUT_SIZE,
    INPUT_ALLOCATIONS,
    INPUT_INCREMENTS,
    INPUT_COUNT,
};

enum verdict {
    VERDICT_NOT_VARIED,
    VERDICT_MATTERS,
    VERDICT_NO_EFFECT, /* the runs show that any effect is small */
    VERDICT_UNCLEAR,
};

struct factor {
    enum verdict verdict;
    uint64_t lowest; /* of the values tried */
    uint64_t highest;
    /* The slowest value's time over the fastest's, less 1; -1 if it was never varied alone. */
    double effect;
    double noise; /* the relative standard deviation of repeats; -1 without repeats */
};

/* `operations` are of one action and mode; those without a probe_run are left out. */
struct factor factor_judge(const GPtrArray *operations, enum input input);

const char *input_name(enum input input);
const char *verdict_name(enum verdict verdict);
