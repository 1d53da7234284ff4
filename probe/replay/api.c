/* The driver API for devices and memory. There is one context, whichever device is asked for. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "common/units.h"
#include "probe/replay/conversation.h"
#include "probe/replay/device.h"
#include "probe/replay/libcuda.h"

static enum cuda_result init_result;

static void initialize(void)
{
    /* The real driver reserves addresses in bulk, which must not be taken for staging. */
    void *reserved = mmap(NULL, 4 * GIB + 2 * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (reserved != MAP_FAILED)
        munmap(reserved, 4 * GIB + 2 * MIB);

    if (!settings.devices)
        init_result = CUDA_RESULT_NO_DEVICE;
    else if (!device_create())
        init_result = CUDA_RESULT_OUT_OF_MEMORY;
    else if (!target_start())
        init_result = CUDA_RESULT_OPERATING_SYSTEM;
}

static enum cuda_result check(bool arguments_are_valid)
{
    if (!device_exists())
        return CUDA_RESULT_NOT_INITIALIZED;
    return arguments_are_valid ? CUDA_RESULT_SUCCESS : CUDA_RESULT_INVALID_VALUE;
}

static bool is_device(int device)
{
    return (uint32_t)device < settings.devices;
}

enum cuda_result cuInit(unsigned flags)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, initialize);
    return init_result ? init_result : check(flags == 0);
}

static enum cuda_result describe(enum cuda_result result, const char **out, bool wants_name)
{
    static const struct {
        enum cuda_result result;
        const char *name, *text;
    } errors[] = {
        {CUDA_RESULT_SUCCESS, "CUDA_SUCCESS", "no error"},
        {CUDA_RESULT_INVALID_VALUE, "CUDA_ERROR_INVALID_VALUE", "invalid argument"},
        {CUDA_RESULT_OUT_OF_MEMORY, "CUDA_ERROR_OUT_OF_MEMORY", "out of memory"},
        {CUDA_RESULT_NOT_INITIALIZED, "CUDA_ERROR_NOT_INITIALIZED", "initialization error"},
        {CUDA_RESULT_NO_DEVICE, "CUDA_ERROR_NO_DEVICE", "no device"},
        {CUDA_RESULT_OPERATING_SYSTEM, "CUDA_ERROR_OPERATING_SYSTEM", "OS call failed"},
        {CUDA_RESULT_ILLEGAL_STATE, "CUDA_ERROR_ILLEGAL_STATE", "not possible in this state"},
        {CUDA_RESULT_NOT_FOUND, "CUDA_ERROR_NOT_FOUND", "named symbol not found"},
        {CUDA_RESULT_NOT_READY, "CUDA_ERROR_NOT_READY", "device not ready"},
        {CUDA_RESULT_NOT_SUPPORTED, "CUDA_ERROR_NOT_SUPPORTED", "operation not supported"},
    };
    *out = NULL;
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++)
        if (errors[i].result == result)
            *out = wants_name ? errors[i].name : errors[i].text;
    return *out ? CUDA_RESULT_SUCCESS : CUDA_RESULT_INVALID_VALUE;
}

enum cuda_result cuGetErrorName(enum cuda_result result, const char **name)
{
    return describe(result, name, true);
}

enum cuda_result cuGetErrorString(enum cuda_result result, const char **text)
{
    return describe(result, text, false);
}

enum cuda_result cuDeviceGetCount(int *count)
{
    *count = settings.devices;
    return check(true);
}

enum cuda_result cuDeviceGet(int *device, int ordinal)
{
    *device = ordinal;
    return check(is_device(ordinal));
}

enum cuda_result cuDeviceGetName(char *name, int size, int device)
{
    snprintf(name, size, "stand-in GPU");
    return check(is_device(device));
}

static enum cuda_result retain(int device, int change)
{
    if (is_device(device))
        device_retain_context(device, change);
    return check(is_device(device));
}

enum cuda_result cuDevicePrimaryCtxRetain(struct cuda_context **context, int device)
{
    *context = (struct cuda_context *)&init_result;
    return retain(device, 1);
}

enum cuda_result cuDevicePrimaryCtxRelease_v2(int device)
{
    return retain(device, -1);
}

enum cuda_result cuCtxSetCurrent(struct cuda_context *context)
{
    return check(!context || context == (struct cuda_context *)&init_result);
}

/* Kernels run at their launch, so only a lock leaves anything to wait for. */
enum cuda_result cuCtxSynchronize(void)
{
    enum cuda_result result = device_enter();
    return result ? result : device_leave(CUDA_RESULT_SUCCESS);
}

enum cuda_result cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes)
{
    enum cuda_result result = device_enter();
    if (result)
        return result;
    *free_bytes = device_free_bytes();
    *total_bytes = settings.device_size;
    return device_leave(CUDA_RESULT_SUCCESS);
}

enum cuda_result cuMemAlloc_v2(cuda_address *address, size_t size)
{
    enum cuda_result result = size ? device_enter() : CUDA_RESULT_INVALID_VALUE;
    if (result)
        return result;
    *address = (uintptr_t)device_allocate(size);
    return device_leave(*address ? CUDA_RESULT_SUCCESS : CUDA_RESULT_OUT_OF_MEMORY);
}

enum cuda_result cuMemFree_v2(cuda_address address)
{
    enum cuda_result result = device_enter();
    return result ? result : device_leave(check(device_free((void *)address)));
}

enum cuda_result cuMemAllocHost_v2(void **address, size_t size)
{
    *address = malloc(size);
    return *address ? CUDA_RESULT_SUCCESS : CUDA_RESULT_OUT_OF_MEMORY;
}

enum cuda_result cuMemFreeHost(void *address)
{
    free(address);
    return CUDA_RESULT_SUCCESS;
}

static enum cuda_result enter_at(cuda_address address, size_t size)
{
    enum cuda_result result = device_enter();
    if (!result && !device_holds((void *)address, size))
        return device_leave(CUDA_RESULT_INVALID_VALUE);
    return result;
}

static enum cuda_result transfer(void *to, const void *from, size_t size, cuda_address on_device)
{
    enum cuda_result result = enter_at(on_device, size);
    if (result)
        return result;
    device_dma(to, from, size);
    return device_leave(CUDA_RESULT_SUCCESS);
}

enum cuda_result cuMemcpyHtoD_v2(cuda_address to, const void *from, size_t size)
{
    return transfer((void *)to, from, size, to);
}

enum cuda_result cuMemcpyDtoH_v2(void *to, cuda_address from, size_t size)
{
    return transfer(to, (void *)from, size, from);
}
