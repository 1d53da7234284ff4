/* The staging buffers: where the driver keeps device memory from a checkpoint to its restore. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct staging_place {
    uint32_t buffer;
    uint64_t offset;
};

/* Whether a mapping that libcuda asks for has the signature of a staging buffer. */
bool staging_matches(size_t length, int protection, int flags);

void staging_add(void *address, size_t length);

/* Forgets the buffers that overlap the range, and returns whether there were any. */
bool staging_remove(void *address, size_t length);

/*
 * Narrows a range that is about to be unmapped to the staging in it, and returns whether there is
 * any. Driver 595 unmaps a buffer together with a guard page at each end.
 */
bool staging_narrow(void **address, size_t *length);

/* Whether one buffer holds the whole range. */
bool staging_find(const void *address, size_t length, struct staging_place *place);

void staging_start_counting(void);

/* Returns whether every buffer has now been copied in full. */
bool staging_count_copy(uint32_t buffer, size_t bytes);

uint64_t staging_bytes_copied(void);
