/* The GPUs on which this process has a context. Nothing here locks or allocates. */
#pragma once

#include "preload/ioctl/decode.h"

/* Returns whether the GPU is a new one. */
bool gpus_add(const struct gpu_uuid *uuid);

/* Call this when the process has lost its contexts: a restore may put it on other GPUs. */
void gpus_forget(void);

void gpus_emit(struct event_origin origin, const struct gpu_uuid *uuid);
void gpus_emit_all(struct event_origin origin);
