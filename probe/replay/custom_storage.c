#include "probe/replay/custom_storage.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "probe/replay/conversation.h"
#include "probe/replay/device.h"

#define MAX_OPERATIONS 16

/* The API's handle of an operation is the address of this struct. */
static struct open_operation {
    _Atomic int pid; /* 0 while the slot is free */
    struct region memory;
    struct cuda_storage_info info;
    struct cuda_mapped_memory devices[MAX_DEVICES];
} operations[MAX_OPERATIONS];

static struct open_operation *take_slot(int pid)
{
    for (struct open_operation *slot = operations; slot < operations + MAX_OPERATIONS; slot++)
        if (atomic_compare_exchange_strong(&slot->pid, &(int){0}, pid))
            return slot;
    return NULL;
}

/* A real driver maps device memory, so none of this goes through the imports. */
static bool map_export(int pid, int their_fd, struct region *into)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, their_fd);
    int fd = syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return false;
    into->size = lseek(fd, 0, SEEK_END);
    into->bytes =
        (char *)syscall(SYS_mmap, NULL, into->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0L);
    syscall(SYS_close, fd);
    return into->bytes != MAP_FAILED;
}

/* Each device gets an equal part. */
static void describe(struct open_operation *operation)
{
    const struct region *memory = &operation->memory;
    uint32_t count = settings.devices;
    for (uint32_t i = 0; i < count; i++) {
        size_t start = memory->size * i / count, end = memory->size * (i + 1) / count;
        operation->devices[i] = (struct cuda_mapped_memory){
            .address = (uintptr_t)memory->bytes + start, .size = end - start};
    }
    operation->info = (struct cuda_storage_info){operation, operation->devices, count};
}

static enum cuda_result map(struct open_operation *operation, uint32_t action)
{
    int fd;
    enum cuda_result result = caller_export(operation->pid, action, &fd);
    if (result)
        return result;
    if (!map_export(operation->pid, fd, &operation->memory))
        return CUDA_RESULT_OPERATING_SYSTEM;
    device_attach(&operation->memory);
    describe(operation);
    return CUDA_RESULT_SUCCESS;
}

enum cuda_result custom_storage_begin(int pid, uint32_t action, struct cuda_storage_info **out)
{
    if (!device_exists())
        return CUDA_RESULT_NOT_INITIALIZED;
    if (pid == getpid())
        return CUDA_RESULT_NOT_SUPPORTED;
    if (!device_contexts_are_retained())
        return CUDA_RESULT_INVALID_CONTEXT;
    struct open_operation *operation = take_slot(pid);
    if (!operation)
        return CUDA_RESULT_OUT_OF_MEMORY;
    enum cuda_result result = map(operation, action);
    if (result)
        operation->pid = 0;
    else
        *out = &operation->info;
    return result;
}

static bool is_open(const struct open_operation *handle)
{
    for (size_t i = 0; i < MAX_OPERATIONS; i++)
        if (handle == &operations[i])
            return handle->pid;
    return false;
}

/* After a failure, the call can be tried again. */
enum cuda_result custom_storage_complete(void *handle)
{
    struct open_operation *operation = handle;
    if (!is_open(operation))
        return CUDA_RESULT_INVALID_VALUE;
    enum cuda_result result = caller_complete(operation->pid);
    if (result)
        return result;
    device_detach(&operation->memory);
    syscall(SYS_munmap, operation->memory.bytes, operation->memory.size);
    operation->pid = 0;
    return CUDA_RESULT_SUCCESS;
}
