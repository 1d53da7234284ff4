#include "probe/replay/export.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "probe/replay/device.h"

static int fd = -1;

bool export_open(void)
{
    off_t size = 0;
    for (const struct region *region = device_regions(); region; region = region->next)
        size += region->size;
    fd = memfd_create("stand-in-export", MFD_CLOEXEC);
    if (fd >= 0 && ftruncate(fd, size) != 0)
        export_close();
    return fd >= 0;
}

void export_close(void)
{
    syscall(SYS_close, fd);
    fd = -1;
}

int export_fd(void)
{
    return fd;
}

bool export_copy(enum direction direction)
{
    off_t start = 0;
    for (const struct region *region = device_regions(); region; region = region->next) {
        for (size_t done = 0; done < region->size;) {
            char *bytes = region->bytes + done;
            ssize_t moved = direction == TO_DEVICE
                                ? pread(fd, bytes, region->size - done, start + done)
                                : pwrite(fd, bytes, region->size - done, start + done);
            if (moved <= 0)
                return false;
            done += moved;
        }
        start += region->size;
    }
    return true;
}
