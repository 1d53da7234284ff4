/* How large LTTng's buffers may be. LTTng keeps a set for each CPU, in /dev/shm. */
#pragma once

#include <stdint.h>

#define BUFFERS_PER_CPU 8

struct buffer_space {
    int64_t shared_memory; /* free in /dev/shm */
    int64_t memory_limit;  /* of the cgroup, or -1 */
    long cpus;
};

struct buffer_space buffer_space_here(void);

/* The size of one buffer, or 0 if there is no space for buffers worth having. */
uint64_t buffer_size(struct buffer_space space);
