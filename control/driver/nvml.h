/* The two structs of NVML that ckscope uses, under names of its own. */
#pragma once

struct nvml_memory {
    unsigned long long total, free, used;
};

struct nvml_process {
    unsigned pid;
    unsigned long long bytes;
    unsigned gpu_instance, compute_instance;
};

#define NVML_NOT_AVAILABLE (~0ULL)
