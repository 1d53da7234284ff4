/* What the workload needs of a GPU: by the driver API in gpu_driver.c, or in gpu_runtime.cu. */
#pragma once

#include "common/error.h"
#include "probe/pattern.h"

G_BEGIN_DECLS

enum kernel {
    KERNEL_INCREMENT,
    KERNEL_FILL,
    KERNEL_VERIFY,
};

/* The arguments of `fill` and `verify`. */
struct span {
    uint64_t address;
    uint64_t words;
    uint64_t key;
    uint64_t mask;
};

/* Where the __device__ variables are. */
struct gpu_globals {
    uint64_t counter;
    uint64_t damage;
};

bool gpu_open(int ordinal, bool stand_in, struct gpu_globals *globals, GError **error);
bool gpu_allocate(uint64_t size, uint64_t *address, GError **error);
bool gpu_launch(enum kernel kernel, unsigned blocks, unsigned threads, void **arguments,
                GError **error);

/* Both wait for the kernels launched before. */
bool gpu_read(void *to, uint64_t from, size_t size, GError **error);
bool gpu_write(uint64_t to, const void *from, size_t size, GError **error);

G_END_DECLS
