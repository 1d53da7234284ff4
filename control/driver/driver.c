#include "control/driver/driver.h"

#include <dlfcn.h>
#include <string.h>

struct driver driver;

bool driver_check(enum cuda_result result, const char *what, GError **error)
{
    if (result == CUDA_RESULT_SUCCESS)
        return true;
    const char *name = NULL;
    driver.cuGetErrorName(result, &name);
    return fail(error, "%s failed: %s (%d)", what, name ? name : "unknown result", result);
}

static bool no_gpu(const char *reason, GError **error)
{
    g_set_error(error, CKSCOPE_ERROR, STATUS_NO_GPU, "there is no GPU (%s)", reason);
    return false;
}

/* With the kernel module there, a replay would hide what is really a broken installation. */
static bool no_library(const char *reason, GError **error)
{
    if (!g_file_test("/dev/nvidiactl", G_FILE_TEST_EXISTS))
        return no_gpu("no NVIDIA driver is loaded", error);
    return fail(
        error,
        "there is an NVIDIA device but no driver library (%s); put the driver's " DRIVER_SONAME
        " on the library path",
        reason);
}

/*
 * Returns the first function that the library lacks, or NULL. The checkpoint API has a check of its
 * own.
 */
static const char *resolve_functions(void *library)
{
    const struct {
        const char *symbol;
        void *slot;
    } functions[] = {
#define FUNCTION(name, suffix, parameters) {#name #suffix, &driver.name},
#include "control/driver/driver_api.def"
#undef FUNCTION
    };
    const char *missing = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        void *address = dlsym(library, functions[i].symbol);
        if (!address && !missing && !g_str_has_prefix(functions[i].symbol, "cuCheckpoint"))
            missing = functions[i].symbol;
        memcpy(functions[i].slot, &address, sizeof address);
    }
    return missing;
}

static void read_version(void)
{
    Dl_info library;
    if (dladdr((void *)driver.cuInit, &library))
        driver_version_of(library.dli_fname, driver.version, sizeof driver.version);
    driver.is_stand_in = g_str_has_suffix(driver.version, REPLAY_SUFFIX);
}

/*
 * Only GPU work needs every function. The libcuda of a GPU-sharing layer may export few, and still
 * do for a caller of the checkpoint API.
 */
static bool load(const char *stand_in, bool for_gpu_work, GError **error)
{
    void *library = dlopen(stand_in ? stand_in : DRIVER_SONAME, RTLD_LAZY);
    if (!library)
        return stand_in ? fail(error, "cannot load the stand-in driver: %s", dlerror())
                        : no_library(dlerror(), error);
    const char *missing = resolve_functions(library);
    if (missing && (for_gpu_work || !driver.cuInit || !driver.cuDriverGetVersion))
        return fail(error, DRIVER_SONAME " lacks %s; checkpoints need driver 570 or later",
                    missing);
    read_version();
    return true;
}

bool driver_load(const char *stand_in, GError **error)
{
    return load(stand_in, false, error);
}

bool driver_open(const char *stand_in, GError **error)
{
    if (!load(stand_in, true, error))
        return false;
    enum cuda_result result = driver.cuInit(0);
    if (result == CUDA_RESULT_STUB_LIBRARY)
        return no_library("the one found is the CUDA Toolkit's stub", error);
    if (result != CUDA_RESULT_NO_DEVICE && (!driver_check(result, "cuInit", error) ||
                                            !DRIVER_CALL(error, cuDeviceGetCount, &driver.devices)))
        return false;
    return driver.devices > 0 || no_gpu("the driver finds no device", error);
}

bool driver_has_checkpoint_api(GError **error)
{
    int cuda = 0;
    driver.cuDriverGetVersion(&cuda);
    if (cuda >= FIRST_CUDA_WITH_CHECKPOINT_API && driver.cuCheckpointProcessLock &&
        driver.cuCheckpointProcessCheckpoint && driver.cuCheckpointProcessRestore &&
        driver.cuCheckpointProcessUnlock && driver.cuCheckpointProcessGetState)
        return true;
    return fail(error, "driver %s is too old for the checkpoint API; install 570 or later",
                *driver.version ? driver.version : DRIVER_SONAME);
}

bool driver_use_device(int ordinal, GError **error)
{
    int device;
    struct cuda_context *context;
    return DRIVER_CALL(error, cuDeviceGet, &device, ordinal) &&
           DRIVER_CALL(error, cuDevicePrimaryCtxRetain, &context, device) &&
           DRIVER_CALL(error, cuCtxSetCurrent, context);
}

void driver_leave_device(int ordinal)
{
    int device;
    driver.cuCtxSetCurrent(NULL);
    if (driver.cuDeviceGet(&device, ordinal) == CUDA_RESULT_SUCCESS)
        driver.cuDevicePrimaryCtxRelease(device);
}
