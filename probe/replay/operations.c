#include "probe/replay/operations.h"

#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "probe/replay/device.h"
#include "probe/replay/export.h"
#include "probe/replay/rm.h"
#include "probe/replay/staging.h"
#include "probe/replay/thread.h"
#include "tracepoints/events.h"

/* A lock wakes the driver's event thread, and does not wait for it. */
static int event_fd;

/* The last checkpoint's bytes are the caller's, and in no staging buffer. */
static bool is_in_custom_storage;

static void *handle_events(void *unused)
{
    struct pollfd events = {.fd = event_fd, .events = POLLIN};
    uint64_t count;
    while (poll(&events, 1, -1) < 0 || read(event_fd, &count, sizeof count) == sizeof count)
        continue;
    return unused;
}

bool operations_start(void)
{
    event_fd = eventfd(0, EFD_CLOEXEC);
    return event_fd >= 0 && rm_start() && staging_start() &&
           start_thread("cuda-EvtHandlr", handle_events, NULL);
}

static bool drain(uint32_t timeout_ms)
{
    int64_t start = monotonic_ns();
    int64_t work_ends = start + settings.lock_wait_ms * NS_PER_MS;
    int64_t deadline = timeout_ms ? start + timeout_ms * NS_PER_MS : INT64_MAX;
    for (int64_t now = start; now < work_ends || !device_is_idle(); now = monotonic_ns()) {
        if (now >= deadline)
            return false;
        usleep(500);
    }
    return true;
}

static enum cuda_result lock(uint32_t timeout_ms)
{
    enum cuda_result result = rm_fault_at(PLACE_LOCK);
    if (result)
        return result;
    device_set_state(CUDA_STATE_LOCKED);
    uint64_t count = 1;
    if (!drain(timeout_ms))
        result = CUDA_RESULT_NOT_READY;
    else if (write(event_fd, &count, sizeof count) != sizeof count)
        result = CUDA_RESULT_OPERATING_SYSTEM;
    if (result)
        device_set_state(CUDA_STATE_RUNNING);
    else if (settings.peer_file)
        mkdir(settings.peer_file, 0700);
    return result;
}

static enum cuda_result copy_to_staging(void)
{
    enum cuda_result result = staging_map();
    if (!result)
        result = rm_fault_at(PLACE_CHECKPOINT);
    if (!result)
        result = staging_copy(TO_STAGING);
    if (result)
        staging_unmap();
    return result;
}

static void release_device(void)
{
    rm_free_channels();
    rm_free_memory();
    device_discard_memory();
    rm_close_client();
    device_set_state(CUDA_STATE_CHECKPOINTED);
}

static enum cuda_result checkpoint(void)
{
    rm_free_events();
    enum cuda_result result = copy_to_staging();
    if (result) {
        rm_allocate_events();
        return result;
    }
    release_device();
    return CUDA_RESULT_SUCCESS;
}

static void do_harm(void)
{
    if (settings.harm == HARM_COUNTER)
        device_globals()->counter = 0;
    const struct region *region = device_regions();
    while (region && !region->is_allocation)
        region = region->next;
    if (settings.harm == HARM_BYTE && region)
        region->bytes[region->size - 1]++;
}

static void read_maps(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    for (char line[256]; maps && fgets(line, sizeof line, maps);)
        continue;
    if (maps)
        fclose(maps);
}

static void rebuild_device(void)
{
    rm_allocate_channels();
    rm_allocate_events();
    do_harm();
    device_set_state(CUDA_STATE_LOCKED);
}

static enum cuda_result restore(void)
{
    static bool is_ruined;
    if (is_in_custom_storage)
        return CUDA_RESULT_INVALID_VALUE;
    if (is_ruined)
        return CUDA_RESULT_OPERATING_SYSTEM;
    if (settings.reads_maps)
        read_maps();
    rm_open_client();
    enum cuda_result result = rm_fault_at(PLACE_RESTORE);
    if (!result) {
        rm_allocate_memory();
        device_provide_memory();
        result = staging_copy(TO_DEVICE);
    }
    if (result) {
        is_ruined = settings.ruins && result == CUDA_RESULT_OUT_OF_MEMORY;
        device_discard_memory();
        rm_close_client();
        return result;
    }
    staging_unmap();
    rebuild_device();
    return CUDA_RESULT_SUCCESS;
}

static enum cuda_result unlock(void)
{
    enum cuda_result result = rm_fault_at(PLACE_UNLOCK);
    if (result)
        return result;
    device_set_state(CUDA_STATE_RUNNING);
    if (settings.peer_file)
        rmdir(settings.peer_file);
    return CUDA_RESULT_SUCCESS;
}

void operations_wait_for_peers(void)
{
    while (settings.peer_file && device_state() == CUDA_STATE_RUNNING &&
           access(settings.peer_file, F_OK) == 0)
        poll(NULL, 0, 1);
}

enum cuda_result operations_act(uint32_t action, uint32_t timeout_ms)
{
    enum cuda_process_state state = device_state();
    switch (action) {
    case ACTION_LOCK:
        return state == CUDA_STATE_RUNNING ? lock(timeout_ms) : CUDA_RESULT_ILLEGAL_STATE;
    case ACTION_CHECKPOINT:
        return state == CUDA_STATE_LOCKED ? checkpoint() : CUDA_RESULT_ILLEGAL_STATE;
    case ACTION_RESTORE:
        return state == CUDA_STATE_CHECKPOINTED ? restore() : CUDA_RESULT_ILLEGAL_STATE;
    case ACTION_UNLOCK:
        return state == CUDA_STATE_LOCKED ? unlock() : CUDA_RESULT_ILLEGAL_STATE;
    default:
        return CUDA_RESULT_INVALID_VALUE;
    }
}

enum cuda_result operations_toggle(void)
{
    if (device_state() == CUDA_STATE_CHECKPOINTED) {
        enum cuda_result result = restore();
        return result ? result : unlock();
    }
    enum cuda_result result = operations_act(ACTION_LOCK, 0);
    if (!result && (result = checkpoint()))
        device_set_state(CUDA_STATE_RUNNING);
    return result;
}

static enum cuda_result export_for_checkpoint(void)
{
    enum cuda_result result = rm_fault_at(PLACE_CHECKPOINT);
    if (result)
        return result;
    if (!export_open() || !export_copy(TO_STAGING)) {
        export_close();
        return CUDA_RESULT_OUT_OF_MEMORY;
    }
    rm_free_events();
    device_set_state(CUDA_STATE_CHECKPOINTING);
    return CUDA_RESULT_SUCCESS;
}

static enum cuda_result export_for_restore(void)
{
    if (!is_in_custom_storage)
        return CUDA_RESULT_INVALID_VALUE;
    rm_open_client();
    enum cuda_result result = rm_fault_at(PLACE_RESTORE);
    if (!result && !export_open())
        result = CUDA_RESULT_OUT_OF_MEMORY;
    if (result) {
        rm_close_client();
        return result;
    }
    rm_allocate_memory();
    device_provide_memory();
    device_set_state(CUDA_STATE_RESTORING);
    return CUDA_RESULT_SUCCESS;
}

enum cuda_result operations_export(uint32_t action)
{
    if (action == ACTION_CHECKPOINT && device_state() == CUDA_STATE_LOCKED)
        return export_for_checkpoint();
    if (action == ACTION_RESTORE && device_state() == CUDA_STATE_CHECKPOINTED)
        return export_for_restore();
    return CUDA_RESULT_ILLEGAL_STATE;
}

enum cuda_result operations_complete(void)
{
    bool restores = device_state() == CUDA_STATE_RESTORING;
    if (!restores && device_state() != CUDA_STATE_CHECKPOINTING)
        return CUDA_RESULT_ILLEGAL_STATE;
    enum cuda_result result = rm_fault_at(PLACE_COMPLETE);
    if (result)
        return result;
    if (restores && !export_copy(TO_DEVICE))
        return CUDA_RESULT_OPERATING_SYSTEM;
    export_close();
    is_in_custom_storage = !restores;
    (restores ? rebuild_device : release_device)();
    return CUDA_RESULT_SUCCESS;
}
