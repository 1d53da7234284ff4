/*
 * The driver's pinned buffers in a restore. The driver copies a chunk into one, and has the GPU
 * fetch it while it fills the other. For chunks of zeros, two steps are saved:
 *
 *  1. Zeros are not written into a buffer that holds them from its last chunk.
 *  2. In a long run, the GPU's view of such a buffer is made sparse, so it reads its zeros without
 *     the link. The view is put back before anything else is written into the buffer.
 *
 * A view changes only while the driver copies into that buffer, because only then is the GPU known
 * to have finished with it. A view that cannot be put back ends the host.
 */
#pragma once

#include "preload/ioctl/gpu_view.h"
#include "preload/store/buffer.h"

/* The driver has mapped a range for the GPU, or has freed it. */
void pinned_note_view(enum gpu_view_change change, const struct gpu_view *view);

enum zeros_way {
    ZEROS_TO_WRITE,
    ZEROS_ARE_THERE,
    ZEROS_STAY_OFF_LINK,
};

/* For a chunk of zeros from `source`. After ZEROS_TO_WRITE, the caller writes them at once. */
enum zeros_way pinned_take_zeros(const struct stored_buffer *source, const char *into, size_t size,
                                 bool is_long_run);

/* Before any other copy of the driver's, to any address. */
void pinned_before_write(const char *into, size_t size);

/* At the end of the operation. */
void pinned_finish(void);

void pinned_forget_parent(void);
