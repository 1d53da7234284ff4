/* The types that driver_api.def uses. */
#pragma once

#include <stddef.h>

#include "common/cuda_checkpoint.h"

/* As cuDriverGetVersion counts: CUDA 12.8, which came with driver 570. */
#define FIRST_CUDA_WITH_CHECKPOINT_API 12080
#define FIRST_CUDA_WITH_DEVICE_MAP 13000 /* driver 580 */

/* From the toolkit's libcuda.so for linking, which is no driver. */
#define CUDA_RESULT_STUB_LIBRARY 34

typedef unsigned long long cuda_address;

struct cuda_context;
struct cuda_kernel;
struct cuda_module;
struct cuda_stream;
