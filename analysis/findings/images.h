/* The host memory that checkpoints take when they run at once. */
#pragma once

#include "analysis/timeline/timeline.h"

struct images {
    double bytes;
    unsigned count;
};

/*
 * The images of a checkpoint and of the checkpoints that began during it. The memory that it saw in
 * use did not include them yet.
 */
struct new_images {
    struct images in_cgroup, on_host;
};

/* Returns struct new_images * for each operation that adds to its host's memory. */
GHashTable *new_images_find(const struct timeline *timeline);
