/*
 * What a GPU sees at a range of addresses. These are the only requests that the preload makes of
 * the kernel module itself; the store uses them on the driver's pinned buffers.
 */
#pragma once

#include "preload/ioctl/decode.h"

struct gpu_view_attributes {
    uint8_t uuid[16];
    uint32_t kinds[5]; /* of mapping, caching, format, element and compression */
};

/* One UVM_MAP_EXTERNAL_ALLOCATION of the driver's, kept so that it can be repeated. */
struct gpu_view {
    int fd;
    uint64_t start, length, offset;
    struct gpu_view_attributes gpu;
    uint32_t memory[3]; /* RM's fd, the client and the allocation */
    bool may_be_sparse; /* it is for one GPU, under a kernel module on which that was tried */
};

enum gpu_view_change {
    GPU_VIEW_UNCHANGED,
    GPU_VIEW_MAPPED,
    GPU_VIEW_FREED, /* of the view, only `start` is known */
};

/* Reads how an ioctl of the driver's changed a view. The ioctl must have returned no error. */
enum gpu_view_change gpu_view_read(const struct ioctl_call *call, int fd, struct gpu_view *view);

enum gpu_view_state {
    GPU_VIEW_WHOLE,  /* as the driver made it */
    GPU_VIEW_SPARSE, /* the GPU reads zeros, and nothing crosses the link */
    GPU_VIEW_GONE,   /* the GPU would fault */
};

/*
 * Each returns the state afterwards. The range is unmapped for a moment, so the GPU must not be
 * using it.
 */
enum gpu_view_state gpu_view_make_sparse(const struct gpu_view *view);
enum gpu_view_state gpu_view_put_back(const struct gpu_view *view);
