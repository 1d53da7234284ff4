/*
 * A GPU-sharing shim. It refuses an allocation above its quota and reports each lock, however
 * they are found. Like real ones, it wraps dlsym and finds the driver with libc's.
 */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "common/loaded_object.h"

#define QUOTA (1 << 20)
#define OUT_OF_MEMORY 2

static void *libc_dlsym(void *handle, const char *name)
{
    void *(*original)(void *, const char *) = dlvsym(RTLD_NEXT, "dlsym", OLDEST_GLIBC);
    return original(handle, name);
}

static void *of_driver(const char *name)
{
    return libc_dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
}

int cuMemAlloc_v2(uint64_t *address, size_t size);
int cuCheckpointProcessLock(int pid, void *args);
int cuGetProcAddress(const char *name, void **found, int version, uint64_t flags);
int cuGetProcAddress_v2(const char *name, void **found, int version, uint64_t flags, int *status);

int cuMemAlloc_v2(uint64_t *address, size_t size)
{
    typeof(cuMemAlloc_v2) *next = of_driver("cuMemAlloc_v2");
    return size > QUOTA ? OUT_OF_MEMORY : next(address, size);
}

int cuCheckpointProcessLock(int pid, void *args)
{
    typeof(cuCheckpointProcessLock) *next = of_driver("cuCheckpointProcessLock");
    fputs("shim: lock\n", stderr);
    return next(pid, args);
}

static void *own_or(const char *name, void *other)
{
    if (strncmp(name, "cuMemAlloc", strlen("cuMemAlloc")) == 0)
        return cuMemAlloc_v2;
    if (strcmp(name, "cuCheckpointProcessLock") == 0)
        return cuCheckpointProcessLock;
    return other;
}

int cuGetProcAddress(const char *name, void **found, int version, uint64_t flags)
{
    typeof(cuGetProcAddress) *next = of_driver("cuGetProcAddress");
    int result = next(name, found, version, flags);
    *found = own_or(name, *found);
    return result;
}

int cuGetProcAddress_v2(const char *name, void **found, int version, uint64_t flags, int *status)
{
    typeof(cuGetProcAddress_v2) *next = of_driver("cuGetProcAddress_v2");
    int result = next(name, found, version, flags, status);
    *found =
        strcmp(name, "cuGetProcAddress") == 0 ? (void *)cuGetProcAddress_v2 : own_or(name, *found);
    return result;
}

void *dlsym(void *handle, const char *name)
{
    if (strcmp(name, "cuGetProcAddress") == 0)
        return cuGetProcAddress;
    if (strcmp(name, "cuGetProcAddress_v2") == 0)
        return cuGetProcAddress_v2;
    return own_or(name, libc_dlsym(handle, name));
}
