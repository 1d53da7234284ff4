#include "control/files/room.h"

#include <linux/magic.h>
#include <sys/vfs.h>

uint64_t folder_free_bytes(const char *folder)
{
    struct statfs system;
    return statfs(folder, &system) == 0 && system.f_blocks ? system.f_bavail * system.f_frsize
                                                           : INT64_MAX;
}

bool folder_is_in_memory(const char *folder)
{
    struct statfs system;
    return statfs(folder, &system) == 0 && system.f_type == TMPFS_MAGIC;
}
