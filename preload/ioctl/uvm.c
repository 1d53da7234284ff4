/* The requests of /dev/nvidia-uvm. They carry no size, so the driver's version chooses a layout. */
#include <endian.h>

#include "preload/ioctl/family.h"

#define UVM_INITIALIZE 0x30000001
#define UVM_DEINITIALIZE 0x30000002

struct layout {
    enum call_kind kind;
    uint16_t size;
    int16_t status, bytes, handle; /* offsets; a handle follows its client */
    int since, before;             /* driver versions */
};

#define NO NO_FIELD
#define ANY 0
#define V DRIVER_SERIES
#define LATER (FIRST_CHECKED_DRIVER + 1) /* the arrays of GPUs grew right after 550.40.07 */
/* clang-format off */
static const struct layout layouts[] = {
    /*                                        size status bytes handle since, before */
    {CALL_UVM_CREATE_RANGE_GROUP,               16,     8,   NO,    NO, ANY, ANY},
    {CALL_UVM_DESTROY_RANGE_GROUP,              16,     8,   NO,    NO, ANY, ANY},
    {CALL_UVM_REGISTER_GPU_VASPACE,             32,    28,   NO,    NO, ANY, ANY},
    {CALL_UVM_UNREGISTER_GPU_VASPACE,           20,    16,   NO,    NO, ANY, ANY},
    {CALL_UVM_REGISTER_CHANNEL,                 56,    48,   40,    NO, ANY, ANY},
    {CALL_UVM_UNREGISTER_CHANNEL,               28,    24,   NO,    NO, ANY, V(590)},
    {CALL_UVM_UNREGISTER_CHANNEL,               12,     8,   NO,    NO, V(590), ANY},
    {CALL_UVM_ENABLE_PEER_ACCESS,               36,    32,   NO,    NO, ANY, ANY},
    {CALL_UVM_DISABLE_PEER_ACCESS,              36,    32,   NO,    NO, ANY, ANY},
    {CALL_UVM_SET_RANGE_GROUP,                  32,    24,   16,    NO, ANY, ANY},
    {CALL_UVM_MAP_EXTERNAL_ALLOCATION,        9264,  9260,    8,  9256, LATER, ANY},
    {CALL_UVM_MAP_EXTERNAL_ALLOCATION,        1200,  1196,    8,  1192, ANY, LATER},
    {CALL_UVM_FREE,                             24,    16,    8,    NO, ANY, V(590)},
    {CALL_UVM_FREE,                             16,     8,   NO,    NO, V(590), ANY},
    {CALL_UVM_REGISTER_GPU,                     40,    36,   NO,    NO, ANY, ANY},
    {CALL_UVM_UNREGISTER_GPU,                   20,    16,   NO,    NO, ANY, ANY},
    {CALL_UVM_PAGEABLE_MEM_ACCESS,               8,     4,   NO,    NO, ANY, ANY},
    {CALL_UVM_PREVENT_MIGRATION_RANGE_GROUPS,  272,   264,   NO,    NO, ANY, ANY},
    {CALL_UVM_ALLOW_MIGRATION_RANGE_GROUPS,    272,   264,   NO,    NO, ANY, ANY},
    {CALL_UVM_SET_PREFERRED_LOCATION,           40,    36,    8,    NO, ANY, ANY},
    {CALL_UVM_UNSET_PREFERRED_LOCATION,         24,    16,    8,    NO, ANY, ANY},
    {CALL_UVM_ENABLE_READ_DUPLICATION,          24,    16,    8,    NO, ANY, ANY},
    {CALL_UVM_DISABLE_READ_DUPLICATION,         24,    16,    8,    NO, ANY, ANY},
    {CALL_UVM_SET_ACCESSED_BY,                  40,    32,    8,    NO, ANY, ANY},
    {CALL_UVM_UNSET_ACCESSED_BY,                40,    32,    8,    NO, ANY, ANY},
    {CALL_UVM_MIGRATE,                          80,    72,    8,    NO, ANY, ANY},
    {CALL_UVM_MIGRATE_RANGE_GROUP,              32,    24,   NO,    NO, ANY, ANY},
    {CALL_UVM_ENABLE_SYSTEM_WIDE_ATOMICS,       20,    16,   NO,    NO, ANY, V(595)},
    {CALL_UVM_DISABLE_SYSTEM_WIDE_ATOMICS,      20,    16,   NO,    NO, ANY, V(595)},
    {CALL_UVM_MAP_DYNAMIC_PARALLELISM_REGION,   40,    32,    8,    NO, ANY, ANY},
    {CALL_UVM_UNMAP_EXTERNAL,                   40,    32,    8,    NO, ANY, ANY},
    {CALL_UVM_ALLOC_SEMAPHORE_POOL,           9248,  9240,    8,    NO, LATER, ANY},
    {CALL_UVM_ALLOC_SEMAPHORE_POOL,           1184,  1176,    8,    NO, ANY, LATER},
    {CALL_UVM_CLEAN_UP_ZOMBIE_RESOURCES,         4,     0,   NO,    NO, ANY, ANY},
    {CALL_UVM_PAGEABLE_MEM_ACCESS_ON_GPU,       24,    20,   NO,    NO, ANY, ANY},
    {CALL_UVM_POPULATE_PAGEABLE,                24,    20,    8,    NO, ANY, ANY},
    {CALL_UVM_VALIDATE_VA_RANGE,                24,    16,    8,    NO, ANY, ANY},
    {CALL_UVM_CREATE_EXTERNAL_RANGE,            24,    16,    8,    NO, ANY, ANY},
    {CALL_UVM_MAP_EXTERNAL_SPARSE,              40,    32,    8,    NO, ANY, ANY},
    {CALL_UVM_MM_INITIALIZE,                     8,     4,   NO,    NO, ANY, ANY},
    {CALL_UVM_ALLOC_DEVICE_P2P,                 56,    52,    8,    NO, V(565), ANY},
    {CALL_UVM_CLEAR_ALL_ACCESS_COUNTERS,         4,     0,   NO,    NO, V(565), ANY},
    {CALL_UVM_DISCARD,                          32,    24,    8,    NO, V(580), ANY},
    {CALL_UVM_INITIALIZE,                       16,     8,   NO,    NO, ANY, ANY},
    {CALL_UVM_DEINITIALIZE,                      0,    NO,   NO,    NO, ANY, ANY},
};
/* clang-format on */

#define LAYOUTS_END (layouts + sizeof layouts / sizeof *layouts)

static bool is_request_of(const struct layout *layout, uint32_t request)
{
    switch (layout->kind) {
    case CALL_UVM_INITIALIZE:
        return request == UVM_INITIALIZE;
    case CALL_UVM_DEINITIALIZE:
        return request == UVM_DEINITIALIZE;
    default:
        return request == layout->kind - CALL_UVM_BASE;
    }
}

static bool holds_for(const struct layout *layout, int driver)
{
    return driver != UNCHECKED_DRIVER && driver >= layout->since &&
           (layout->before == ANY || driver < layout->before);
}

enum call_kind uvm_kind_of(unsigned long request)
{
    for (const struct layout *layout = layouts; layout < LAYOUTS_END; layout++)
        if (is_request_of(layout, request))
            return layout->kind;
    return CALL_IOCTL;
}

static void read_fields(const struct layout *layout, const void *address,
                        struct event_ioctl_end *end)
{
    struct argument argument = argument_at(address, layout->size);
    end->decoded = argument.size == layout->size;
    end->status = argument_u32(argument, layout->status);
    end->bytes = argument_u64(argument, layout->bytes);
    end->handle = argument_u32(argument, layout->handle);
    end->client = argument_u32(argument, layout->handle - (int)sizeof end->client);
}

void uvm_read_outcome(const struct ioctl_call *call, int driver, struct event_ioctl_end *end)
{
    for (const struct layout *layout = layouts; layout < LAYOUTS_END; layout++)
        if (is_request_of(layout, call->request) && holds_for(layout, driver))
            read_fields(layout, call->argument, end);
}

/* The request's struct starts with the GPU's UUID in every version. */
bool ioctl_read_gpu(int fd, unsigned long request, const void *address, struct gpu_uuid *uuid)
{
    if (request != CALL_UVM_REGISTER_CHANNEL - CALL_UVM_BASE ||
        ioctl_device_of(fd) != IOCTL_DEVICE_UVM)
        return false;
    struct argument argument = argument_at(address, sizeof *uuid);
    uuid->high = be64toh(argument_u64(argument, 0));
    uuid->low = be64toh(argument_u64(argument, sizeof uuid->high));
    return argument.size;
}
