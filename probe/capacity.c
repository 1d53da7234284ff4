#include "probe/capacity.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include "common/host.h"
#include "common/setting.h"
#include "common/units.h"
#include "control/driver/driver.h"
#include "control/server/process.h"

/* A context takes 553 MB on an H100, on the device and again in the staging buffer. */
#define CONTEXT_ALLOWANCE (640 * MIB)
#define STAND_IN_CONTEXT_ALLOWANCE (32 * MIB)
#define DEVICE_PAGE (2 * MIB)

/* A double, so that no size times any number of ranks overflows. */
static double bytes_per_rank(const struct shape *shape)
{
    uint64_t piece = shape->size / shape->allocations;
    if (driver.is_stand_in)
        return (double)shape->size + STAND_IN_CONTEXT_ALLOWANCE;
    /* Small allocations share pages; the others get whole ones. */
    if (piece > DEVICE_PAGE / 2)
        piece = (piece + DEVICE_PAGE - 1) / DEVICE_PAGE * DEVICE_PAGE;
    return (double)piece * shape->allocations + CONTEXT_ALLOWANCE;
}

static const struct shape *largest_shape(const struct plan *plan)
{
    const struct shape *largest = plan_shape(plan, 0);
    for (guint i = 1; i < plan->shapes->len; i++)
        if (bytes_per_rank(plan_shape(plan, i)) > bytes_per_rank(largest))
            largest = plan_shape(plan, i);
    return largest;
}

/* `copies` is how many copies of a rank's memory must fit; a negative `free_bytes` is unknown. */
static bool fits(const struct shape *shape, uint32_t ranks, int copies, int64_t free_bytes,
                 const char *where, GError **error)
{
    double needed = bytes_per_rank(shape) * ranks * copies;
    if (free_bytes < 0 || needed <= free_bytes)
        return true;
    g_autofree char *times = ranks > 1 ? g_strdup_printf(" in %u ranks", ranks) : g_strdup("");
    return fail(error, "--size %s%s needs %s of %s, and %s is free; ask for less",
                format_size(shape->size).text, times, format_size(MIN(needed, 0x1p63)).text, where,
                format_size(free_bytes).text);
}

/* Rank r runs on device r modulo the number of devices. */
static bool fits_device(const struct shape *shape, uint32_t ranks, int device, GError **error)
{
    size_t free_bytes, total_bytes;
    if (!driver_use_device(device, error))
        return false;
    bool asked = DRIVER_CALL(error, cuMemGetInfo, &free_bytes, &total_bytes);
    driver_leave_device(device);
    uint32_t ranks_here = (ranks - device + driver.devices - 1) / driver.devices;
    const char *where = driver.is_stand_in ? "device memory on the stand-in" : "device memory";
    return asked && fits(shape, ranks_here, 1, free_bytes, where, error);
}

static bool stores_on_disk(void)
{
    char folder[PATH_MAX];
    struct statfs system;
    return setting_folder("CKSCOPE_STORE", folder, sizeof folder) && statfs(folder, &system) == 0 &&
           system.f_type != TMPFS_MAGIC;
}

static bool fits_host(const struct shape *shape, uint32_t ranks, GError **error)
{
    /* Beside the staging buffer, the stand-in's device is host memory too. */
    int copies = driver.is_stand_in + !stores_on_disk();
    int64_t cgroup_free = process_memory_below_limit(0);
    return fits(shape, ranks, copies, cgroup_free, "host memory under the cgroup's limit", error) &&
           fits(shape, ranks, copies, host_memory_available(), "host memory", error);
}

bool capacity_check(const struct plan *plan, GError **error)
{
    const struct shape *shape = largest_shape(plan);
    for (int device = 0; device < MIN(driver.devices, (int)plan->ranks); device++)
        if (!fits_device(shape, plan->ranks, device, error))
            return false;
    return fits_host(shape, plan->ranks, error);
}
