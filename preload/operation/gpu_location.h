/* Where on the host this process's GPUs are, by the device files that libcuda has opened. */
#pragma once

#include <stdint.h>

struct gpu_location {
    int node;             /* -1 if unknown, or if the GPUs are on several */
    int64_t link_nominal; /* bytes per second of the slowest link; -1 if unknown */
};

void gpu_location_opened(const char *path);

/* Only on the operation's own thread. */
struct gpu_location gpu_location(void);
