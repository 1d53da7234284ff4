/*
 * As much of NVML as control/driver/gpus.c asks for. A process on the stand-in shows how much
 * device memory it has as the position in one of its files. All processes are listed on the first
 * device that is not set to be refused.
 */
#include "control/driver/nvml.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/sysfile.h"
#include "probe/replay/cards.h"
#include "probe/replay/device.h"
#include "probe/replay/settings.h"

#define MOST_USERS 512
#define INVALID_ARGUMENT 2
#define NOT_SUPPORTED 3
#define NO_PERMISSION 4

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
    unsigned capacity = *count;
    glob_t links;
    *count = 0;
    if (card != strspn(settings.cards, "x") ||
        glob("/proc/[0-9]*/fd/*", GLOB_NOSORT, NULL, &links) != 0)
        return 0;
    for (size_t i = 0; i < links.gl_pathc && *count < capacity; i++) {
        struct nvml_process *user = &users[*count];
        user->bytes = bytes_shown_by(links.gl_pathv[i], &user->pid);
        *count += user->bytes > 0;
    }
    globfree(&links);
    return 0;
}

int nvmlDeviceGetMemoryInfo(size_t card, struct nvml_memory *memory)
{
    if (card_kind(card) == CARD_MEMORY_UNTOLD)
        return NO_PERMISSION;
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

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = settings.devices;
    return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, size_t *card)
{
    if (index >= settings.devices)
        return INVALID_ARGUMENT;
    *card = index;
    return card_kind(index) == CARD_REFUSED ? NO_PERMISSION : 0;
}

int nvmlDeviceGetName(size_t card, char *name, unsigned size)
{
    snprintf(name, size, card_kind(card) == CARD_OTHER_CHIP ? "second stand-in" : "stand-in GPU");
    return 0;
}

int nvmlDeviceGetUUID(size_t card, char *text, unsigned size)
{
    uint8_t uuid[16];
    card_uuid(card, uuid);
    snprintf(text, size, "GPU-00000000-0000-0000-0000-000000%02x%02x%02x", uuid[13], uuid[14],
             uuid[15]);
    return 0;
}

int nvmlDeviceGetMinorNumber(size_t card, unsigned *minor)
{
    *minor = card;
    return 0;
}

int nvmlDeviceGetMigMode(size_t card, unsigned *current, unsigned *pending)
{
    if (card_kind(card) != CARD_MIG)
        return NOT_SUPPORTED;
    *current = *pending = 1;
    return 0;
}

int nvmlDeviceGetPersistenceMode(size_t card __attribute__((unused)), int *enabled)
{
    *enabled = 1;
    return 0;
}
