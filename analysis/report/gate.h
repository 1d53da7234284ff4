/* Whether a report is good enough to go on with a deployment: `--check` and `--max`. */
#pragma once

#include "analysis/findings/findings.h"

struct gate {
    bool check;     /* no finding is a problem */
    int64_t max_ns; /* everything succeeded within this; 0 for no limit */
};

struct gate_verdict {
    struct gate gate;
    bool passed;
    char *reason; /* one line, which may hold text from the trace */
};

struct gate_verdict *gate_judge(struct gate gate, const struct timeline *timeline,
                                const GPtrArray *findings);
void gate_verdict_free(struct gate_verdict *verdict);
