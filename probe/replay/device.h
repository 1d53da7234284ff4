/* The stand-in's GPU: memory that is really host memory, and the state of the process. */
#pragma once

#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>

#include "common/cuda_checkpoint.h"
#include "probe/pattern.h"

/*
 * A file of each process, whose position is the device memory that it has now. For nvml.c. It is
 * named by the pid and the device's size: processes with another size are on another device.
 */
#define USAGE_FILE_FORMAT "stand-in-usage-%u-%" PRIu64

struct region {
    char *bytes;
    size_t size;
    bool is_allocation;  /* the program's, not the context's */
    bool is_host_mapped; /* copied directly, not through the pinned buffers */
    struct region *next;
};

/* The probe's __device__ variables. */
struct globals {
    uint64_t counter;
    struct damage damage;
};

bool device_create(void);
bool device_exists(void); /* not in a forked child, as with the real driver */
enum cuda_process_state device_state(void);

/* Around each API call that touches the device. Entering waits while the process is locked. */
enum cuda_result device_enter(void);
enum cuda_result device_leave(enum cuda_result result); /* returns it */

/* These are called between device_enter() and device_leave(). */
void *device_allocate(size_t size);
bool device_free(void *bytes);
bool device_holds(const void *bytes, size_t size);
size_t device_free_bytes(void);

struct globals *device_globals(void);

/* For a caller with custom storage: its primary contexts, and others' memory that it has mapped. */
void device_retain_context(int device, int change);
bool device_contexts_are_retained(void);
void device_attach(struct region *foreign);
void device_detach(const struct region *foreign);

/* For the target's thread. Once the state is not RUNNING and the device is idle, it stays idle. */
void device_set_state(enum cuda_process_state state);
bool device_is_idle(void);
const struct region *device_regions(void); /* in the order of the staging buffer */
void device_discard_memory(void);
void device_provide_memory(void);

/* A copy that the GPU makes by itself, and that therefore no tracer sees. */
void device_dma(void *to, const void *from, size_t size);
