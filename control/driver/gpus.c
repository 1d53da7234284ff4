#include "control/driver/gpus.h"

#include <dlfcn.h>
#include <glib.h>

#include "control/driver/nvml.h"

static void read_users(void *nvml, void *card, struct gpus *gpus)
{
    int (*get_users)(void *, unsigned *, struct nvml_process *) =
        dlsym(nvml, "nvmlDeviceGetComputeRunningProcesses_v3");
    struct nvml_process users[GPU_USERS_MAX];
    unsigned count = GPU_USERS_MAX - gpus->user_count;
    if (!get_users || get_users(card, &count, users) != 0)
        return;
    for (unsigned i = 0; i < count; i++)
        if (users[i].bytes != NVML_NOT_AVAILABLE)
            gpus->users[gpus->user_count++] =
                (struct gpu_user){users[i].pid, gpus->count, users[i].bytes};
}

void gpus_read(const char *library, struct gpus *gpus)
{
    *gpus = (struct gpus){0};
    void *nvml = dlopen(library ? library : "libnvidia-ml.so.1", RTLD_LAZY);
    if (!nvml)
        return;
    int (*init)(void) = dlsym(nvml, "nvmlInit_v2");
    int (*get_card)(unsigned, void **) = dlsym(nvml, "nvmlDeviceGetHandleByIndex_v2");
    int (*get_name)(void *, char *, unsigned) = dlsym(nvml, "nvmlDeviceGetName");
    int (*get_uuid)(void *, char *, unsigned) = dlsym(nvml, "nvmlDeviceGetUUID");
    int (*get_persistence)(void *, int *) = dlsym(nvml, "nvmlDeviceGetPersistenceMode");
    int (*get_memory)(void *, struct nvml_memory *) = dlsym(nvml, "nvmlDeviceGetMemoryInfo");
    if (!init || !get_card || !get_name || !get_uuid || !get_persistence || !get_memory ||
        init() != 0)
        return;

    for (void *card; gpus->count < GPUS_MAX && get_card(gpus->count, &card) == 0; gpus->count++) {
        struct gpu *gpu = &gpus->list[gpus->count];
        int enabled = 0;
        struct nvml_memory memory = {0};
        get_name(card, gpu->name, sizeof gpu->name);
        get_uuid(card, gpu->uuid, sizeof gpu->uuid);
        gpu->persistent = get_persistence(card, &enabled) == 0 && enabled;
        if (get_memory(card, &memory) == 0) {
            gpu->total_bytes = memory.total;
            gpu->free_bytes = memory.free;
        }
        read_users(nvml, card, gpus);
    }
}

const struct gpu *gpus_find(const struct gpus *gpus, const char *uuid)
{
    for (unsigned i = 0; i < gpus->count; i++)
        if (g_ascii_strcasecmp(gpus->list[i].uuid, uuid) == 0)
            return &gpus->list[i];
    return NULL;
}
