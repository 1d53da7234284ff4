/* time = fixed + bytes / rate, fitted to a trace's checkpoints and restores. */
#pragma once

#include "analysis/figures/figures.h"
#include "analysis/model/factors.h"
#include "analysis/model/fit.h"

struct cost_model {
    enum action action;
    enum mode mode;
    GPtrArray *operations; /* const struct operation *, fewest bytes first */
    bool has_sizes;        /* far enough apart to tell a fixed cost from a rate */
    bool fitted;           /* false: the runs show no rate, so each phase's line is assumed */
    struct line total;     /* the sum of the phases */
    struct line phases[PHASE_KINDS]; /* `points` is 0 for a phase that never occurred */
    int64_t context_bytes;           /* copied beyond the device memory asked for; -1 if unknown */
    struct factor factors[INPUT_COUNT];
};

/* Returns struct cost_model *. */
GPtrArray *cost_models_fit(const struct timeline *timeline);

struct prediction {
    const struct cost_model *model;
    uint64_t device_bytes;
    uint64_t host_bytes; /* the staging buffer */
    int64_t duration_ns;
    int64_t spread_ns; /* one standard deviation; -1 if unknown, or as large as the time */
    double reach;      /* host_bytes over the most that was measured */
};

struct prediction cost_model_predict(const struct cost_model *model, uint64_t device_bytes);
