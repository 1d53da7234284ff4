#include "tracepoints/lttng/module.h"

#include <stdlib.h>

#include "tracepoints/lttng/fds.h"
#include "tracepoints/lttng/guest.h"

/* Never written, only filtered on: it keeps apart the recordings that share a session daemon. */
static uint32_t recording_number;

__attribute__((constructor)) static void read_recording_number(void)
{
    const char *number = getenv("CKSCOPE_RECORDING");
    recording_number = number ? strtoul(number, NULL, 10) : 0;
}

#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "tracepoints/lttng/provider.h"

static void emit(const struct event *event)
{
    switch (event->id) {
#define ENUM(name, values)
#define EVENT(constant, id, name, fields)                                                          \
    case constant:                                                                                 \
        lttng_ust_tracepoint(ckscope, name, &event->origin, &event->name);                         \
        break;
#include "tracepoints/events.def"
    default:
        break;
    }
}

static bool is_recorded(void)
{
    return lttng_ust_tracepoint_enabled(ckscope, process);
}

const struct lttng_module ckscope_lttng_module = {
    .emit = emit,
    .next_fd = lttng_fds_next,
    .start_error = lttng_start_error,
    .is_recorded = is_recorded,
};
