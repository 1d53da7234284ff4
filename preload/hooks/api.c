#include "preload/hooks/api.h"

#include "common/memory.h"
#include "preload/base/keep_errno.h"
#include "preload/conversation/contact.h"
#include "preload/operation/caller.h"

#define NO_VALUE (-1)

/* A larger count of devices means that the struct is not what we take it for. */
#define MOST_DEVICES 1024

static void begin(struct event_api_begin call)
{
    KEEPING_ERRNO(caller_api_begin(&call));
}

static struct event_api_end outcome_of(enum api_function function, int result)
{
    return (struct event_api_end){.function = function, .result = result, .value = NO_VALUE};
}

static int end(struct event_api_end outcome)
{
    KEEPING_ERRNO(contact_end(0), caller_api_end(&outcome));
    return outcome.result;
}

/* Leaves the bytes and the devices at 0 unless all can be read. */
static void read_storage(struct cuda_storage_info *const *storage_out, struct event_api_end *into)
{
    const void *address;
    struct cuda_storage_info storage;
    if (!memory_read(&address, storage_out, sizeof address) ||
        !memory_read(&storage, address, sizeof storage))
        return;
    into->handle = (uintptr_t)storage.handle;
    if (storage.device_count > MOST_DEVICES)
        return;

    uint64_t bytes = 0;
    for (uint32_t i = 0; i < storage.device_count; i++) {
        struct cuda_mapped_memory device;
        if (!memory_read(&device, storage.devices + i, sizeof device))
            return;
        bytes += device.size;
    }
    into->mapped_bytes = bytes;
    into->mapped_devices = storage.device_count;
}

/* `storage_out` is NULL without custom storage. */
static int act(api_action *next, struct event_api_begin call, void *args,
               struct cuda_storage_info *const *storage_out)
{
    call.custom_storage = storage_out;
    begin(call);
    struct event_api_end outcome = outcome_of(call.function, next(call.target_pid, args));
    if (storage_out && outcome.result == CUDA_RESULT_SUCCESS)
        KEEPING_ERRNO(read_storage(storage_out, &outcome));
    return end(outcome);
}

static int ask(api_question *next, enum api_function function, int pid, int *answer)
{
    begin((struct event_api_begin){.function = function, .target_pid = pid});
    struct event_api_end outcome = outcome_of(function, next(pid, answer));
    if (outcome.result == CUDA_RESULT_SUCCESS && answer)
        outcome.value = *answer;
    return end(outcome);
}

int api_lock(api_action *next, int pid, struct cuda_lock_args *args)
{
    struct cuda_lock_args seen = {0};
    memory_read(&seen, args, sizeof seen);
    struct event_api_begin call = {
        .function = API_LOCK, .target_pid = pid, .timeout_ms = seen.timeout_ms};
    return act(next, call, args, NULL);
}

int api_checkpoint(api_action *next, int pid, struct cuda_checkpoint_args *args)
{
    struct cuda_checkpoint_args seen = {0};
    memory_read(&seen, args, sizeof seen);
    struct event_api_begin call = {.function = API_CHECKPOINT, .target_pid = pid};
    return act(next, call, args, seen.custom_storage_out);
}

int api_restore(api_action *next, int pid, struct cuda_restore_args *args)
{
    struct cuda_restore_args seen = {0};
    memory_read(&seen, args, sizeof seen);
    struct event_api_begin call = {
        .function = API_RESTORE,
        .target_pid = pid,
        .gpu_pairs = seen.gpu_pair_count,
    };
    return act(next, call, args, seen.custom_storage_out);
}

int api_unlock(api_action *next, int pid, struct cuda_unlock_args *args)
{
    struct event_api_begin call = {.function = API_UNLOCK, .target_pid = pid};
    return act(next, call, args, NULL);
}

int api_get_state(api_question *next, int pid, int *state)
{
    return ask(next, API_GET_STATE, pid, state);
}

int api_get_thread(api_question *next, int pid, int *tid)
{
    return ask(next, API_GET_RESTORE_THREAD_ID, pid, tid);
}

int api_complete(int (*next)(void *), void *operation)
{
    begin((struct event_api_begin){.function = API_OPERATION_COMPLETE,
                                   .handle = (uintptr_t)operation});
    return end(outcome_of(API_OPERATION_COMPLETE, next(operation)));
}
