#include "probe/replay/rm.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "probe/replay/device.h"
#include "probe/replay/nodes.h"
#include "tracepoints/events.h"

#define CHANNELS 8
#define EVENTS 8
#define NV_ERR_NO_MEMORY 0x51
#define LAST_WORD_OF_UUID 0xa0000000 /* of the first card of nvml.c */

/* Structs are written as their 32-bit words, as the recordings show them. */
#define WORDS(...) ((uint32_t[]){__VA_ARGS__})
#define WIDE(value) (uint32_t)(uint64_t)(value), (uint32_t)((uint64_t)(value) >> 32)
#define ESCAPE(name, size) _IOC(_IOC_READ | _IOC_WRITE, 'F', CALL_RM_##name - CALL_RM_BASE, size)
#define RM(fd, name, ...)                                                                          \
    node_ioctl(fd, ESCAPE(name, sizeof WORDS(__VA_ARGS__)), WORDS(__VA_ARGS__))
#define UVM(name, ...) node_ioctl(uvm, CALL_UVM_##name - CALL_UVM_BASE, WORDS(__VA_ARGS__))
#define UVM_INITIALIZE 0x30000001

enum class {
    CLASS_MEMORY_SYSTEM = 0x3e,
    CLASS_MEMORY_LOCAL = 0x40,
    CLASS_CLIENT = 0x41,
    CLASS_DEVICE = 0x80,
    CLASS_SUBDEVICE = 0x2080,
    CLASS_VASPACE = 0x90f1,
    CLASS_CHANNEL_GROUP = 0xa06c,
    CLASS_CHANNEL = 0xc86f,
    CLASS_DMA_COPY = 0xc8b5,
    CLASS_COMPUTE = 0xcbc0,
};

enum handle {
    DEVICE = 0x5c000002,
    SUBDEVICE,
    VASPACE,
    CHANNEL_GROUP,
    FIRST_CHANNEL = 0x5c000010, /* each is followed by its two engines */
    FIRST_PINNED = 0x5c000080,
    FIRST_MEMORY = 0x5c000100,
};

static int control, gpu, uvm, zeros;
static int events[EVENTS];
static uint32_t client = 0xc1d00028;
static uint32_t pinned_count;

static void allocate(uint32_t parent, uint32_t handle, enum class class, uint64_t size)
{
    uint64_t parameters[16] = {[8] = size};
    RM(control, ALLOC, client, parent, handle, class, WIDE(parameters), 0, 0, 0, 0, 0, 0);
}

static void release(uint32_t parent, uint32_t handle)
{
    RM(control, FREE, client, parent, handle, 0);
}

static void command(uint32_t object, uint32_t number)
{
    RM(control, CONTROL, client, object, number, 0, 0, 0, 0, 0);
}

static void map_on_gpu(const void *address, size_t size, uint32_t handle)
{
    UVM(CREATE_EXTERNAL_RANGE, WIDE(address), WIDE(size), 0, 0);
    UVM(MAP_EXTERNAL_ALLOCATION, WIDE(address), WIDE(size), [2310] = 1, [2313] = client, handle, 0);
}

static void unmap_on_gpu(const void *address, size_t size)
{
    UVM(FREE, WIDE(address), WIDE(size), 0, 0);
}

bool rm_start(void)
{
    zeros = open("/dev/zero", O_RDWR | O_CLOEXEC);
    if (zeros < 0 || !nodes_create())
        return false;
    uvm = node_open(NODE_UVM);
    rm_open_client();
    rm_allocate_events();
    return true;
}

bool rm_should_fail_at(enum place place)
{
    static uint64_t failures;
    return settings.fail == place && failures++ < settings.fail_times;
}

/* Writes to a page that cannot be written. The thread blocks the signal, so no handler runs. */
static void crash(void)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    *(volatile char *)"read-only" = 0;
}

enum cuda_result rm_fault_at(enum place place)
{
    uint64_t parameters[16] = {[8] = PINNED_SIZE};
    uint32_t call[12] = {client, DEVICE, FIRST_MEMORY - 1, CLASS_MEMORY_LOCAL, WIDE(parameters)};
    unsigned long request = ESCAPE(ALLOC, sizeof call);
    if (settings.hang == place)
        node_ioctl_hanging(control, request, call, sizeof call);
    if (settings.crash == place)
        crash();
    if (!rm_should_fail_at(place))
        return CUDA_RESULT_SUCCESS;
    if (settings.fail_result)
        return settings.fail_result;
    if (settings.fail_errno) {
        node_ioctl_failing(control, request, call, sizeof call);
        return CUDA_RESULT_OPERATING_SYSTEM;
    }
    call[10] = settings.fail_status;
    node_ioctl(control, request, call);
    return settings.fail_status == NV_ERR_NO_MEMORY ? CUDA_RESULT_OUT_OF_MEMORY
                                                    : CUDA_RESULT_OPERATING_SYSTEM;
}

void rm_allocate_events(void)
{
    for (int i = 0; i < EVENTS; i++) {
        events[i] = node_open(NODE_GPU);
        RM(events[i], REGISTER_FD, control);
        RM(events[i], ALLOC_OS_EVENT, client, SUBDEVICE, events[i], 0);
    }
}

void rm_free_events(void)
{
    for (int i = 0; i < EVENTS; i++) {
        RM(events[i], FREE_OS_EVENT, client, SUBDEVICE, events[i], 0);
        close(events[i]);
    }
}

char *rm_map_pinned(void)
{
    char *pinned = mmap(NULL, PINNED_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pinned == MAP_FAILED)
        return NULL;
    uint32_t handle = FIRST_PINNED + pinned_count++;
    allocate(DEVICE, handle, CLASS_MEMORY_SYSTEM, PINNED_SIZE);
    command(client, 0xd01);
    int fd = node_open(NODE_CONTROL);
    RM(control, MAP_MEMORY, client, DEVICE, handle, 0, 0, 0, WIDE(PINNED_SIZE), 0, 0, 0, 0, fd, 0);
    void *mapped =
        mmap64(pinned, PINNED_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, zeros, 0);
    close(fd);
    map_on_gpu(pinned, PINNED_SIZE, handle);
    if (mapped != MAP_FAILED)
        return pinned;
    rm_unmap_pinned(pinned);
    return NULL;
}

/* In the reverse order of mapping. */
void rm_unmap_pinned(char *pinned)
{
    uint32_t handle = FIRST_PINNED + --pinned_count;
    unmap_on_gpu(pinned, PINNED_SIZE);
    RM(control, UNMAP_MEMORY, client, DEVICE, handle, 0, WIDE(pinned), 0, 0);
    (void)mmap(pinned, PINNED_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    munmap(pinned, PINNED_SIZE);
    release(DEVICE, handle);
}

void rm_open_client(void)
{
    static const uint32_t questions[] = {0x20800102, 0x20800110, 0x2080014a, 0x20801201,
                                         0x20801303, 0x20801823, 0x20803002, 0x20808159};
    control = node_open(NODE_CONTROL);
    RM(control, SYS_PARAMS, 0x40000000, 0);
    RM(control, CARD_INFO, 1, 0, 0x600, 0x233510de, [575] = 0);
    allocate(0, ++client, CLASS_CLIENT, 0);
    command(client, 0x101);
    command(client, 0x215);
    gpu = node_open(NODE_GPU);
    RM(gpu, REGISTER_FD, control);
    RM(gpu, NUMA_INFO, 0xffffffff, 0, 0x40000000, [139] = 0);
    allocate(client, DEVICE, CLASS_DEVICE, 0);
    allocate(DEVICE, SUBDEVICE, CLASS_SUBDEVICE, 0);
    for (size_t i = 0; i < sizeof questions / sizeof *questions; i++)
        command(SUBDEVICE, questions[i]);
    allocate(DEVICE, VASPACE, CLASS_VASPACE, 0);
    node_ioctl(uvm, UVM_INITIALIZE, WORDS([3] = 0));
    UVM(REGISTER_GPU, [9] = 0);
    UVM(REGISTER_GPU_VASPACE, [7] = 0);
}

void rm_close_client(void)
{
    UVM(UNREGISTER_GPU_VASPACE, [4] = 0);
    UVM(UNREGISTER_GPU, [4] = 0);
    release(client, client);
    close(gpu);
    close(control);
}

void rm_allocate_memory(void)
{
    uint32_t handle = FIRST_MEMORY;
    for (const struct region *region = device_regions(); region; region = region->next, handle++) {
        enum class class = region->is_host_mapped ? CLASS_MEMORY_SYSTEM : CLASS_MEMORY_LOCAL;
        allocate(DEVICE, handle, class, region->size);
        map_on_gpu(region->bytes, region->size, handle);
    }
}

void rm_free_memory(void)
{
    uint32_t handle = FIRST_MEMORY;
    for (const struct region *region = device_regions(); region; region = region->next, handle++) {
        unmap_on_gpu(region->bytes, region->size);
        release(DEVICE, handle);
    }
}

void rm_allocate_channels(void)
{
    allocate(DEVICE, CHANNEL_GROUP, CLASS_CHANNEL_GROUP, 0);
    for (uint32_t channel = FIRST_CHANNEL; channel < FIRST_CHANNEL + 3 * CHANNELS; channel += 3) {
        allocate(CHANNEL_GROUP, channel, CLASS_CHANNEL, 0);
        allocate(channel, channel + 1, CLASS_COMPUTE, 0);
        allocate(channel, channel + 2, CLASS_DMA_COPY, 0);
        command(channel, 0xc36f0108);
        UVM(REGISTER_CHANNEL, [3] = LAST_WORD_OF_UUID, [13] = 0);
    }
    command(CHANNEL_GROUP, 0xa06c0101);
}

void rm_free_channels(void)
{
    for (uint32_t channel = FIRST_CHANNEL; channel < FIRST_CHANNEL + 3 * CHANNELS; channel += 3) {
        UVM(UNREGISTER_CHANNEL, [6] = 0);
        release(CHANNEL_GROUP, channel);
    }
    release(DEVICE, CHANNEL_GROUP);
}
