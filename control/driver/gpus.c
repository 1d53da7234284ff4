#include "control/driver/gpus.h"

#include <dlfcn.h>
#include <errno.h>
#include <glib.h>
#include <unistd.h>

#include "control/driver/nvml.h"

static void read_users(void *nvml, void *card, unsigned number, struct gpus *gpus)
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
                (struct gpu_user){users[i].pid, number, users[i].bytes};
}

static bool read_card(void *nvml, void *card, struct gpu *gpu)
{
    int (*get_uuid)(void *, char *, unsigned) = dlsym(nvml, "nvmlDeviceGetUUID");
    int (*get_name)(void *, char *, unsigned) = dlsym(nvml, "nvmlDeviceGetName");
    int (*get_minor)(void *, unsigned *) = dlsym(nvml, "nvmlDeviceGetMinorNumber");
    int (*get_persistence)(void *, int *) = dlsym(nvml, "nvmlDeviceGetPersistenceMode");
    int (*get_mig)(void *, unsigned *, unsigned *) = dlsym(nvml, "nvmlDeviceGetMigMode");
    int (*get_memory)(void *, struct nvml_memory *) = dlsym(nvml, "nvmlDeviceGetMemoryInfo");
    if (!get_uuid || !get_name || !get_persistence || !get_memory ||
        get_uuid(card, gpu->uuid, sizeof gpu->uuid) != 0)
        return false;

    int enabled;
    unsigned minor, mig, pending_mig;
    struct nvml_memory memory = {0};
    get_name(card, gpu->name, sizeof gpu->name);
    gpu->minor = get_minor && get_minor(card, &minor) == 0 ? (int)minor : -1;
    gpu->persistent = get_persistence(card, &enabled) == 0 && enabled;
    gpu->is_split = get_mig && get_mig(card, &mig, &pending_mig) == 0 && mig;
    if (get_memory(card, &memory) == 0) {
        gpu->total_bytes = memory.total;
        gpu->free_bytes = memory.free;
    }
    return true;
}

void gpus_read(const char *library, struct gpus *gpus)
{
    *gpus = (struct gpus){0};
    void *nvml = dlopen(library ? library : "libnvidia-ml.so.1", RTLD_LAZY);
    if (!nvml)
        return;
    int (*init)(void) = dlsym(nvml, "nvmlInit_v2");
    int (*get_count)(unsigned *) = dlsym(nvml, "nvmlDeviceGetCount_v2");
    int (*get_card)(unsigned, void **) = dlsym(nvml, "nvmlDeviceGetHandleByIndex_v2");
    unsigned count;
    if (!init || !get_count || !get_card || init() != 0 || get_count(&count) != 0)
        return;

    /* NVML also counts the cards that it then refuses: those that are lost, or closed to us. */
    for (unsigned number = 0; number < MIN(count, GPUS_MAX); number++) {
        void *card;
        struct gpu gpu = {0};
        if (get_card(number, &card) != 0 || !read_card(nvml, card, &gpu))
            continue;
        gpus->list[number] = gpu;
        gpus->count = number + 1;
        read_users(nvml, card, number, gpus);
    }
}

void gpus_keep_those_of(struct gpus *gpus, pid_t pid)
{
    for (struct gpu *gpu = gpus->list; gpu < gpus->list + gpus->count; gpu++) {
        g_autofree char *ours = g_strdup_printf("/dev/nvidia%d", gpu->minor);
        g_autofree char *theirs = g_strdup_printf("/proc/%d/root%s", pid, ours);
        if (access(ours, F_OK) == 0 && access(theirs, F_OK) != 0 && errno == ENOENT)
            *gpu = (struct gpu){0};
    }
}

unsigned gpus_within_reach(const struct gpus *gpus)
{
    unsigned count = 0;
    FOR_EACH_GPU (gpu, gpus)
        count++;
    return count;
}

const struct gpu *gpus_find(const struct gpus *gpus, const char *uuid)
{
    FOR_EACH_GPU (gpu, gpus)
        if (g_ascii_strcasecmp(gpu->uuid, uuid) == 0)
            return gpu;
    return NULL;
}
