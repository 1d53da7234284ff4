/* The GPUs as NVML shows them. Asking takes no context, and so none of their memory. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define GPUS_MAX 32
#define GPU_USERS_MAX 512
#define GPU_UUID_SIZE 48

struct gpu {
    char uuid[GPU_UUID_SIZE]; /* GPU-0b1c...: as nvidia-smi -L prints it */
    char name[96];
    bool persistent;
    uint64_t total_bytes; /* 0 if unknown, as under MIG */
    uint64_t free_bytes;
};

struct gpu_user {
    int32_t pid;
    uint32_t gpu;
    uint64_t bytes;
};

struct gpus {
    unsigned count; /* 0 also where there is no NVML */
    struct gpu list[GPUS_MAX];
    unsigned user_count;
    struct gpu_user users[GPU_USERS_MAX];
};

/* `library` is NULL for the driver's own. It can hang, so call it in the helper. */
void gpus_read(const char *library, struct gpus *gpus);

/* NULL if there is none. */
const struct gpu *gpus_find(const struct gpus *gpus, const char *uuid);
