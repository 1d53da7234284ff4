/* What a caller asks of a target and gets back, as both ends see it. */
#pragma once

#include "tracepoints/events.h"

struct request {
    enum action action;
    bool toggle;
    uint32_t timeout_ms;
    int32_t state;
    uint64_t channel;
};

struct reply {
    int32_t result;
    int32_t state;
};
