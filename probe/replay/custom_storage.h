/* The caller's end of custom storage, as NVIDIA documents it for driver 615. */
#pragma once

#include "common/cuda_checkpoint.h"

/* `action` is a checkpoint or a restore. The storage info is valid until it is completed. */
enum cuda_result custom_storage_begin(int pid, uint32_t action, struct cuda_storage_info **out);
enum cuda_result custom_storage_complete(void *handle);
