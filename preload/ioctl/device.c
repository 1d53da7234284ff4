#include "preload/ioctl/device.h"

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "preload/base/keep_errno.h"

#define DIGITS "0123456789"

/*
 * A cache, since asking /proc costs more than many an ioctl. An fd's slot is its number modulo the
 * size, and holds the fd in its high half and the device in the low one.
 */
#define CACHE_SLOTS 256
static _Atomic uint64_t cache[CACHE_SLOTS];

static enum ioctl_device device_named(const char *name)
{
    static const char prefix[] = "nvidia";
    if (strncmp(name, prefix, strlen(prefix)) != 0)
        return IOCTL_DEVICE_OTHER;
    const char *rest = name + strlen(prefix);
    if (strcmp(rest, "-uvm") == 0)
        return IOCTL_DEVICE_UVM;
    bool is_gpu = *rest && !rest[strspn(rest, DIGITS)];
    return is_gpu || strcmp(rest, "ctl") == 0 ? IOCTL_DEVICE_RM : IOCTL_DEVICE_OTHER;
}

static enum ioctl_device look_up(int fd)
{
    char link[32], path[NAME_MAX + 1];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t length = readlink(link, path, sizeof path);
    if (length <= 0 || length == sizeof path)
        return IOCTL_DEVICE_OTHER;
    path[length] = '\0';

    /* A node that was removed or made anew while it was open is still the same device. */
    char *removed = strstr(path, " (deleted)");
    if (removed)
        *removed = '\0';
    const char *slash = strrchr(path, '/');
    return device_named(slash ? slash + 1 : path);
}

static _Atomic uint64_t *slot_of(int fd)
{
    return &cache[(unsigned)fd % CACHE_SLOTS];
}

enum ioctl_device ioctl_device_of(int fd)
{
    uint64_t word = *slot_of(fd);
    enum ioctl_device device = (uint32_t)word;
    if (device == IOCTL_DEVICE_OTHER || word >> 32 != (uint32_t)fd) {
        KEEPING_ERRNO(device = look_up(fd));
        *slot_of(fd) = (uint64_t)fd << 32 | device;
    }
    return device;
}

void ioctl_device_forget(int fd)
{
    *slot_of(fd) = 0;
}

void ioctl_device_forget_all(void)
{
    for (int fd = 0; fd < CACHE_SLOTS; fd++)
        ioctl_device_forget(fd);
}
