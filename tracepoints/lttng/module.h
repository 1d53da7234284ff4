/* The seam to the one module that links LTTng-UST, which is loaded late and only when needed. */
#pragma once

#include "tracepoints/events.h"

#define LTTNG_MODULE_FILE "sink-lttng.so"
#define LTTNG_MODULE_SYMBOL "ckscope_lttng_module"

struct lttng_module {
    void (*emit)(const struct event *event);
    int (*next_fd)(int first);
    int (*start_error)(void);
    bool (*is_recorded)(void); /* some session wants our events now */
};
