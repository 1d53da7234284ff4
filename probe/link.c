#include "probe/link.h"

#include "common/clock.h"
#include "control/driver/driver.h"

/* 5 ms on PCIe 5, against some 10 us for the call. */
#define TRANSFER_SIZE (256 * MIB)
#define STAND_IN_TRANSFER_SIZE (8 * MIB)
#define TRANSFERS 6

struct buffers {
    void *host;
    cuda_address device;
    size_t size;
};

/* The best of several copies, since the first wakes the link and any may be disturbed. */
static bool best_rate(const struct buffers *buffers, bool to_host, uint64_t *rate, GError **error)
{
    int64_t shortest_ns = INT64_MAX;
    for (int i = 0; i < TRANSFERS; i++) {
        int64_t start_ns = monotonic_ns();
        enum cuda_result result =
            to_host ? driver.cuMemcpyDtoH(buffers->host, buffers->device, buffers->size)
                    : driver.cuMemcpyHtoD(buffers->device, buffers->host, buffers->size);
        if (!driver_check(result ? result : driver.cuCtxSynchronize(), "a pinned copy", error))
            return false;
        int64_t duration_ns = monotonic_ns() - start_ns;
        shortest_ns = CLAMP(duration_ns, 1, shortest_ns);
    }
    *rate = buffers->size * NS_PER_S / shortest_ns;
    return true;
}

bool link_measure(struct link_rates *link, GError **error)
{
    if (!driver_use_device(0, error))
        return false;
    int device;
    struct buffers buffers = {.size = driver.is_stand_in ? STAND_IN_TRANSFER_SIZE : TRANSFER_SIZE};
    bool measured = DRIVER_CALL(error, cuDeviceGet, &device, 0) &&
                    DRIVER_CALL(error, cuDeviceGetName, link->card, sizeof link->card, device) &&
                    DRIVER_CALL(error, cuMemAllocHost, &buffers.host, buffers.size) &&
                    DRIVER_CALL(error, cuMemAlloc, &buffers.device, buffers.size) &&
                    best_rate(&buffers, true, &link->to_host, error) &&
                    best_rate(&buffers, false, &link->to_device, error);
    if (buffers.device)
        driver.cuMemFree(buffers.device);
    if (buffers.host)
        driver.cuMemFreeHost(buffers.host);
    driver_leave_device(0);
    return measured;
}
