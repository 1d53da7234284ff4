/* Taking pages out of CRIU's image, so that they can be written back on all cores. */
#pragma once

#include <stdint.h>

#include "common/error.h"

/* Pages that belong at an address of a process, and where they lay in the image. */
struct page_run {
    uint64_t pid; /* in the tree's own namespace */
    uint64_t address;
    uint64_t length;
    bool is_shared;
    int source; /* an fd of the old file of pages, which has lost its name */
    uint64_t source_offset;
};

struct taken_pages {
    GArray *runs;    /* struct page_run, in the order of their sources */
    GArray *sources; /* int */
};

/*
 * Rewrites the image without the pages that a plain write can put back while the processes wait at
 * post-restore. A part of the image that is not fully understood stays as it is. After a failure
 * the image is of no use.
 */
bool image_take_pages(const char *folder, struct taken_pages *taken, GError **error);
void taken_pages_clear(struct taken_pages *taken);
