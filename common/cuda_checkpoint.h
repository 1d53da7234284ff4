/* The few declarations of the driver's checkpoint API that ckscope uses, under names of its own. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum cuda_result {
    CUDA_RESULT_SUCCESS = 0,
    CUDA_RESULT_INVALID_VALUE = 1,
    CUDA_RESULT_OUT_OF_MEMORY = 2,
    CUDA_RESULT_NOT_INITIALIZED = 3,
    CUDA_RESULT_NO_DEVICE = 100,
    CUDA_RESULT_INVALID_CONTEXT = 201,
    CUDA_RESULT_FILE_NOT_FOUND = 301,
    CUDA_RESULT_OPERATING_SYSTEM = 304,
    CUDA_RESULT_ILLEGAL_STATE = 401,
    CUDA_RESULT_NOT_FOUND = 500,
    CUDA_RESULT_NOT_READY = 600,
    CUDA_RESULT_NOT_SUPPORTED = 801,
    CUDA_RESULT_STREAM_CAPTURE_UNSUPPORTED = 900,
};

enum cuda_process_state {
    CUDA_STATE_RUNNING,
    CUDA_STATE_LOCKED,
    CUDA_STATE_CHECKPOINTED,
    CUDA_STATE_FAILED,
    CUDA_STATE_CHECKPOINTING, /* these two last until cuCheckpointOperationComplete */
    CUDA_STATE_RESTORING,
};

/* Custom storage, from CUDA 13.4: the target's memory on one GPU, as mapped into the caller. */
struct cuda_mapped_memory {
    uint64_t address;
    uint64_t size;
    void *stream;
};

struct cuda_storage_info {
    void *handle; /* for cuCheckpointOperationComplete */
    struct cuda_mapped_memory *devices;
    uint32_t device_count;
};

/* Each argument struct is 64 bytes, may be NULL, and has zeros where a driver has no field. */
struct cuda_lock_args {
    uint32_t timeout_ms;
    uint32_t reserved[15];
};

struct cuda_checkpoint_args {
    struct cuda_storage_info **custom_storage_out; /* CUDA 13.4 */
    uint64_t reserved[7];
};

struct cuda_gpu_pair {
    uint8_t old_uuid[16];
    uint8_t new_uuid[16];
};

struct cuda_restore_args {
    void *gpu_pairs; /* CUDA 13.0 */
    uint32_t gpu_pair_count;
    struct cuda_storage_info **custom_storage_out; /* CUDA 13.4 */
    uint64_t reserved[5];
};

struct cuda_unlock_args {
    uint64_t reserved[8];
};

/* libcuda names the thread that makes checkpoints "cuda" and eleven hex digits. */
static inline bool is_checkpoint_thread_name(const char *name)
{
    return strncmp(name, "cuda", 4) == 0 && strspn(name + 4, "0123456789abcdef") == 11 && !name[15];
}
