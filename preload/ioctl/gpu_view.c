/* The structs are those of kernel-open/nvidia-uvm/uvm_ioctl.h in NVIDIA's open kernel modules. */
#include "preload/ioctl/gpu_view.h"

#include <sys/ioctl.h>

#include "preload/ioctl/family.h"

#define REQUEST(name) (CALL_UVM_##name - CALL_UVM_BASE)
#define GPUS_MAX 256

/* The kernel module on which tests/gpu/test_zeros.py has passed. */
#define SPARSE_SERIES "580."

struct map_request {
    uint64_t start, length, offset;
    struct gpu_view_attributes gpus[GPUS_MAX];
    uint64_t gpu_count;
    uint32_t memory[3];
    uint32_t status;
};
_Static_assert(sizeof(struct map_request) == 9264, "as from 550.54 to 595");

struct sparse_request {
    uint64_t start, length;
    uint8_t uuid[16];
    uint32_t status;
};
_Static_assert(sizeof(struct sparse_request) == 40, "as from 550 to 595");

static void read_map(const struct ioctl_call *call, struct gpu_view *view)
{
    const struct map_request *map = call->argument;
    *view = (struct gpu_view){
        .start = map->start,
        .length = map->length,
        .offset = map->offset,
        .gpu = map->gpus[0],
        .may_be_sparse = map->gpu_count == 1 &&
                         strncmp(call->driver_version, SPARSE_SERIES, strlen(SPARSE_SERIES)) == 0,
    };
    memcpy(view->memory, map->memory, sizeof view->memory);
}

enum gpu_view_change gpu_view_read(const struct ioctl_call *call, int fd, struct gpu_view *view)
{
    bool maps = call->request == REQUEST(MAP_EXTERNAL_ALLOCATION);
    if (call->device != IOCTL_DEVICE_UVM || (!maps && call->request != REQUEST(FREE)))
        return GPU_VIEW_UNCHANGED;
    struct event_ioctl_end outcome = {0};
    ioctl_read_outcome(call, &outcome);
    if (!outcome.decoded || outcome.status)
        return GPU_VIEW_UNCHANGED;
    if (!maps) {
        memcpy(&view->start, call->argument, sizeof view->start);
        return GPU_VIEW_FREED;
    }
    if (checked_driver(call->driver_version) == FIRST_CHECKED_DRIVER) /* its struct is shorter */
        return GPU_VIEW_UNCHANGED;
    read_map(call, view);
    view->fd = fd;
    return GPU_VIEW_MAPPED;
}

enum gpu_view_state gpu_view_put_back(const struct gpu_view *view)
{
    struct map_request map = {
        .start = view->start,
        .length = view->length,
        .offset = view->offset,
        .gpus = {view->gpu},
        .gpu_count = 1,
    };
    memcpy(map.memory, view->memory, sizeof map.memory);
    bool is_done = ioctl(view->fd, REQUEST(MAP_EXTERNAL_ALLOCATION), &map) == 0 && map.status == 0;
    return is_done ? GPU_VIEW_WHOLE : GPU_VIEW_GONE;
}

/* A sandbox that refuses the request changes nothing. The module unmaps first, and may then fail.
 */
enum gpu_view_state gpu_view_make_sparse(const struct gpu_view *view)
{
    struct sparse_request sparse = {.start = view->start, .length = view->length};
    memcpy(sparse.uuid, view->gpu.uuid, sizeof sparse.uuid);
    if (ioctl(view->fd, REQUEST(MAP_EXTERNAL_SPARSE), &sparse) != 0)
        return GPU_VIEW_WHOLE;
    return sparse.status == 0 ? GPU_VIEW_SPARSE : gpu_view_put_back(view);
}
