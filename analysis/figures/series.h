/* Operations that repeat one another: the same labels, action, outcome, mode and rough size. */
#pragma once

#include "analysis/figures/figures.h"

struct series {
    GPtrArray *operations;           /* const struct operation *, shortest first */
    const struct operation *typical; /* the median one */
    int64_t start_ns;                /* of the first operation */
    unsigned targets;
};

/* Returns struct series *, by first start. */
GPtrArray *series_find(const struct timeline *timeline);

bool about_as_many(uint64_t bytes, uint64_t other_bytes);

/* Also true where the bytes of neither are known. */
bool same_size(const struct operation *a, const struct operation *b);

/* For g_ptr_array_sort(): what went wrong, then the slowest. */
int series_most_telling_first(const void *a, const void *b);
