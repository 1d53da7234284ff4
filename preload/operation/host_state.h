/* The host as an operation finds it, and where on it the process's GPUs are. */
#pragma once

#include <stdint.h>

#include "common/host.h"
#include "tracepoints/events.h"

/* What may explain a slow checkpoint, as the calling thread finds it. */
struct event_host_state host_state_read(const struct cgroup_cpu *cpu);

/* Where the GPUs are, as told by the device files that libcuda has opened. */
struct gpu_location {
    int node;             /* -1 if unknown, or if the GPUs are on several */
    int64_t link_nominal; /* bytes per second of the slowest link; -1 if unknown */
};

void gpu_location_opened(const char *path);

/* Only on the operation's own thread. */
struct gpu_location gpu_location(void);
