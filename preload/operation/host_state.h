#pragma once

#include "common/host.h"
#include "tracepoints/events.h"

/* What may explain a slow checkpoint, as the calling thread finds it. */
struct event_host_state host_state_read(const struct cgroup_cpu *cpu);
