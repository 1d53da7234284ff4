/*
 * As much of NVML as control/driver/gpus.c asks for. A process on the stand-in shows how much
 * device memory it has as the position in one of its files, and all of them are on the first
 * device.
 */
#include "control/driver/nvml.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/sysfile.h"
#include "probe/replay/device.h"
#include "probe/replay/settings.h"

#define MOST_USERS 512
#define INVALID_ARGUMENT 2

/* 0 for a forked child, which has its parent's file. */
static uint64_t bytes_shown_by(const char *link, unsigned *pid)
{
    char target[96] = "", expected[96], info[256];
    int fd;
    if (readlink(link, target, sizeof target - 1) < 0 ||
        sscanf(link, "/proc/%u/fd/%d", pid, &fd) != 2)
        return 0;
    snprintf(expected, sizeof expected, "/memfd:" USAGE_FILE_FORMAT " (deleted)", *pid,
             settings.device_size);
    if (strcmp(target, expected) != 0 ||
        !sysfile_read(info, sizeof info, "/proc/%u/fdinfo/%d", *pid, fd))
        return 0;
    return strtoull(info + strlen("pos:"), NULL, 10);
}

int nvmlDeviceGetComputeRunningProcesses_v3(size_t card, unsigned *count,
                                            struct nvml_process *users)
{
    unsigned room = *count;
    glob_t links;
    *count = 0;
    if (card != 0 || glob("/proc/[0-9]*/fd/*", GLOB_NOSORT, NULL, &links) != 0)
        return 0;
    for (size_t i = 0; i < links.gl_pathc && *count < room; i++) {
        struct nvml_process *user = &users[*count];
        user->bytes = bytes_shown_by(links.gl_pathv[i], &user->pid);
        *count += user->bytes > 0;
    }
    globfree(&links);
    return 0;
}

int nvmlDeviceGetMemoryInfo(size_t card, struct nvml_memory *memory)
{
    struct nvml_process users[MOST_USERS];
    unsigned count = MOST_USERS;
    nvmlDeviceGetComputeRunningProcesses_v3(card, &count, users);
    *memory = (struct nvml_memory){.total = settings.device_size};
    for (unsigned i = 0; i < count; i++)
        memory->used += users[i].pid == (unsigned)getpid() ? 0 : users[i].bytes;
    memory->free = memory->used < memory->total ? memory->total - memory->used : 0;
    return 0;
}

int nvmlInit_v2(void)
{
    return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, size_t *card)
{
    *card = index;
    return index < settings.devices ? 0 : INVALID_ARGUMENT;
}

int nvmlDeviceGetName(size_t card __attribute__((unused)), char *name, unsigned size)
{
    snprintf(name, size, "stand-in GPU");
    return 0;
}

int nvmlDeviceGetUUID(size_t card, char *uuid, unsigned size)
{
    snprintf(uuid, size, "GPU-00000000-0000-0000-0000-%012zx", 0xa0 + card);
    return 0;
}

int nvmlDeviceGetPersistenceMode(size_t card __attribute__((unused)), int *enabled)
{
    *enabled = 1;
    return 0;
}
