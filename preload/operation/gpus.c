#include "preload/operation/gpus.h"

#include <stdatomic.h>
#include <stdio.h>

#include "tracepoints/sink.h"

#define GPUS_MAX 32

/* The low half of a UUID tells GPUs apart, so one compare-and-swap of it claims an entry. */
static struct {
    _Atomic uint64_t high, low;
    atomic_bool is_whole;
} gpus[GPUS_MAX];

bool gpus_add(const struct gpu_uuid *uuid)
{
    for (int i = 0; i < GPUS_MAX && uuid->low; i++) {
        uint64_t held = 0;
        if (atomic_compare_exchange_strong(&gpus[i].low, &held, uuid->low)) {
            gpus[i].high = uuid->high;
            gpus[i].is_whole = true;
            return true;
        }
        if (held == uuid->low)
            break;
    }
    return false;
}

void gpus_forget(void)
{
    for (int i = 0; i < GPUS_MAX; i++) {
        gpus[i].is_whole = false;
        gpus[i].low = 0;
    }
}

void gpus_emit(struct event_origin origin, const struct gpu_uuid *uuid)
{
    char text[sizeof "GPU-01234567-0123-0123-0123-0123456789ab"];
    snprintf(text, sizeof text, "GPU-%08x-%04x-%04x-%04x-%04x%08x", (uint32_t)(uuid->high >> 32),
             (uint16_t)(uuid->high >> 16), (uint16_t)uuid->high, (uint16_t)(uuid->low >> 48),
             (uint16_t)(uuid->low >> 32), (uint32_t)uuid->low);
    sink_emit_from(origin, DEPTH_INSTANT, (struct event){.id = EVENT_GPU, .gpu = {text}});
}

void gpus_emit_all(struct event_origin origin)
{
    for (int i = 0; i < GPUS_MAX; i++)
        if (gpus[i].is_whole)
            gpus_emit(origin, &(struct gpu_uuid){gpus[i].high, gpus[i].low});
}
