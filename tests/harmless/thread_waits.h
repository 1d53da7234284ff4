/* Whether a thread of this process sleeps on a lock. Asking neither locks nor allocates. */
#pragma once

#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static inline bool thread_waits_for_lock(pid_t thread)
{
    char path[64], place[128] = "";
    snprintf(path, sizeof path, "/proc/self/task/%d/wchan", thread);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool waits = read(fd, place, sizeof place - 1) > 0 && strstr(place, "futex");
    close(fd);
    return waits;
}
