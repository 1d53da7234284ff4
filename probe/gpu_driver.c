#include "control/driver/driver.h"
#include "probe/gpu.h"
#include "probe/program.h"

extern const char probe_kernels_ptx[];

static const char *const kernel_names[] = {
    [KERNEL_INCREMENT] = "increment",
    [KERNEL_FILL] = "fill",
    [KERNEL_VERIFY] = "verify",
};
static struct cuda_kernel *kernels[G_N_ELEMENTS(kernel_names)];

bool gpu_open(int ordinal, bool stand_in, struct gpu_globals *globals, GError **error)
{
    struct cuda_module *module;
    if (!program_open_driver(stand_in, error) || !driver_use_device(ordinal, error) ||
        !DRIVER_CALL(error, cuModuleLoadData, &module, probe_kernels_ptx))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(kernels); i++)
        if (!DRIVER_CALL(error, cuModuleGetFunction, &kernels[i], module, kernel_names[i]))
            return false;

    cuda_address counter, damage;
    if (!DRIVER_CALL(error, cuModuleGetGlobal, &counter, NULL, module, "counter") ||
        !DRIVER_CALL(error, cuModuleGetGlobal, &damage, NULL, module, "damage"))
        return false;
    *globals = (struct gpu_globals){counter, damage};
    return true;
}

bool gpu_allocate(uint64_t size, uint64_t *address, GError **error)
{
    cuda_address allocation = 0;
    bool allocated = DRIVER_CALL(error, cuMemAlloc, &allocation, size);
    *address = allocation;
    return allocated;
}

bool gpu_launch(enum kernel kernel, unsigned blocks, unsigned threads, void **arguments,
                GError **error)
{
    return DRIVER_CALL(error, cuLaunchKernel, kernels[kernel], blocks, 1, 1, threads, 1, 1, 0, NULL,
                       arguments, NULL);
}

bool gpu_read(void *to, uint64_t from, size_t size, GError **error)
{
    return DRIVER_CALL(error, cuMemcpyDtoH, to, from, size);
}

bool gpu_write(uint64_t to, const void *from, size_t size, GError **error)
{
    return DRIVER_CALL(error, cuMemcpyHtoD, to, from, size);
}
