/* What a library offers: its version, and the two ways to a function past the dynamic linker. */
#include <string.h>

#include "probe/replay/conversation.h"
#include "probe/replay/libcuda.h"

#define FIRST_CUDA_WITH_LOOKUP_STATUS 12000
#define FIRST_CUDA_WITH_CUSTOM_STORAGE 13040

#ifdef WITH_CUSTOM_STORAGE
#define OWN_CUDA_VERSION FIRST_CUDA_WITH_CUSTOM_STORAGE
#else
#define OWN_CUDA_VERSION 13000
#endif

enum lookup_status {
    LOOKUP_SUCCESS,
    LOOKUP_NOT_FOUND,
    LOOKUP_VERSION_TOO_LOW,
};

static const struct {
    const char *name;
    void *address;
} functions[] = {
#define FUNCTION(name, suffix, parameters) {#name, name##suffix},
#include "control/driver/driver_api.def"
    {"cuGetExportTable", cuGetExportTable},
#ifdef WITH_CUSTOM_STORAGE
    {"cuCheckpointOperationComplete", cuCheckpointOperationComplete},
#endif
};

enum cuda_result cuDriverGetVersion(int *version)
{
    if (!version)
        return CUDA_RESULT_INVALID_VALUE;
    *version = settings.cuda_version ? settings.cuda_version : OWN_CUDA_VERSION;
    return CUDA_RESULT_SUCCESS;
}

static int first_version_with(const char *name)
{
    if (strstr(name, "CheckpointOperation"))
        return FIRST_CUDA_WITH_CUSTOM_STORAGE;
    return strstr(name, "Checkpoint") ? FIRST_CUDA_WITH_CHECKPOINT_API : 0;
}

static enum lookup_status look_up(const char *name, int version, void **address)
{
    if (strcmp(name, "cuGetProcAddress") == 0) {
        *address = version < FIRST_CUDA_WITH_LOOKUP_STATUS ? (void *)cuGetProcAddress
                                                           : (void *)cuGetProcAddress_v2;
        return LOOKUP_SUCCESS;
    }
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        if (strcmp(name, functions[i].name) != 0)
            continue;
        if (version < first_version_with(name))
            return LOOKUP_VERSION_TOO_LOW;
        *address = functions[i].address;
        return LOOKUP_SUCCESS;
    }
    return LOOKUP_NOT_FOUND;
}

/* Finding nothing is a success here, with a NULL address; `status` says why. */
enum cuda_result cuGetProcAddress_v2(const char *name, void **address, int version, uint64_t flags,
                                     int *status)
{
    (void)flags;
    if (!name || !address)
        return CUDA_RESULT_INVALID_VALUE;
    *address = NULL;
    enum lookup_status outcome = look_up(name, version, address);
    if (status)
        *status = outcome;
    return CUDA_RESULT_SUCCESS;
}

enum cuda_result cuGetProcAddress(const char *name, void **address, int version, uint64_t flags)
{
    enum cuda_result result = cuGetProcAddress_v2(name, address, version, flags, NULL);
    return result || *address ? result : CUDA_RESULT_NOT_FOUND;
}

enum cuda_result cuGetExportTable(const void **table, const void *id)
{
    static const struct checkpoint_table checkpoint_table = {
        caller_act, caller_toggle, caller_get_state, caller_get_restore_thread};
    if (!table || !id || memcmp(id, CHECKPOINT_TABLE_ID, strlen(CHECKPOINT_TABLE_ID)) != 0)
        return CUDA_RESULT_INVALID_VALUE;
    *table = &checkpoint_table;
    return CUDA_RESULT_SUCCESS;
}
