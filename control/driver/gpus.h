/* The GPUs as NVML shows them. Asking takes no context, and so none of their memory. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define GPUS_MAX 32
#define GPU_USERS_MAX 512
#define GPU_UUID_SIZE 48

/*
 * A GPU that is out of reach is all zeros. It stays in the list, so the others keep their numbers.
 */
struct gpu {
    char uuid[GPU_UUID_SIZE]; /* GPU-0b1c...: as nvidia-smi -L prints it */
    char name[96];
    bool persistent;
    bool is_split; /* by MIG: the bytes are then the whole card's, and no process has them all */
    int minor;     /* the N of /dev/nvidiaN; -1 if unknown */
    uint64_t total_bytes; /* 0 if unknown */
    uint64_t free_bytes;
};

struct gpu_user {
    int32_t pid;
    uint32_t gpu;
    uint64_t bytes;
};

struct gpus {
    unsigned count;            /* 0 also where there is no NVML */
    struct gpu list[GPUS_MAX]; /* by NVML's index, which is the number in nvidia-smi */
    unsigned user_count;
    struct gpu_user users[GPU_USERS_MAX];
};

/* Loops over the GPUs that are within reach. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared here. */
#define FOR_EACH_GPU(name, gpus)                                                                   \
    for (const struct gpu *name = (gpus)->list; name < (gpus)->list + (gpus)->count; name++)       \
        if (*name->uuid)
/* NOLINTEND(bugprone-macro-parentheses) */

/* `library` is NULL for the driver's own. NVML can hang, so call this in the helper. */
void gpus_read(const char *library, struct gpus *gpus);

/* Takes out the GPUs that the process's container was not given. */
void gpus_keep_those_of(struct gpus *gpus, pid_t pid);

unsigned gpus_within_reach(const struct gpus *gpus);

/* NULL if no GPU has that UUID. */
const struct gpu *gpus_find(const struct gpus *gpus, const char *uuid);
