/*
 * Every route to a function of the driver's. For each, it prints whether the route finds a lock and
 * a function of a later driver, and the result of a large allocation.
 */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>

#define LARGE (4 << 20)
#define CUDA_VERSION_ASKED 13000

typedef int lookup(const char *name, void **found, int version, uint64_t flags, int *status);

lookup cuGetProcAddress_v2;
int cuInit(unsigned flags), cuDevicePrimaryCtxRetain(void **context, int device),
    cuCtxSetCurrent(void *context), cuMemAlloc_v2(uint64_t *address, size_t size);
__attribute__((weak)) int cuCheckpointProcessLock(int pid, void *args),
    cuCheckpointOperationComplete(void *operation);

static void show(const char *route, void *lock, void *later, typeof(cuMemAlloc_v2) *allocate)
{
    uint64_t address;
    printf("%s: lock %d, later %d, allocation %d\n", route, lock != NULL, later != NULL,
           allocate(&address, LARGE));
}

static void *ask(lookup *function, const char *name)
{
    void *found = NULL;
    int status;
    function(name, &found, CUDA_VERSION_ASKED, 0, &status);
    return found;
}

static void show_lookup(const char *route, lookup *function)
{
    show(route, ask(function, "cuCheckpointProcessLock"),
         ask(function, "cuCheckpointOperationComplete"), ask(function, "cuMemAlloc"));
}

static void show_dlsym(const char *route, void *handle)
{
    show(route, dlsym(handle, "cuCheckpointProcessLock"),
         dlsym(handle, "cuCheckpointOperationComplete"), dlsym(handle, "cuMemAlloc_v2"));
    show_lookup("  its lookup", dlsym(handle, "cuGetProcAddress_v2"));
}

int main(void)
{
    void *context;
    if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context))
        return 1;
    show("linked", cuCheckpointProcessLock, cuCheckpointOperationComplete, cuMemAlloc_v2);
    show_lookup("  its lookup", cuGetProcAddress_v2);
    show_lookup("  nested", ask(cuGetProcAddress_v2, "cuGetProcAddress"));
    show_dlsym("handle", dlopen("libcuda.so.1", RTLD_NOW));
    show_dlsym("default", RTLD_DEFAULT);
    show_dlsym("next", RTLD_NEXT);
    return 0;
}
