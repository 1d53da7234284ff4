/* The public checkpoint functions. The stand-in for a driver before 570 lacks this file. */
#include "probe/replay/cards.h"
#include "probe/replay/conversation.h"
#include "probe/replay/custom_storage.h"
#include "probe/replay/libcuda.h"
#include "tracepoints/events.h"

#ifdef WITH_CUSTOM_STORAGE
enum cuda_result cuCheckpointOperationComplete(void *handle)
{
    return custom_storage_complete(handle);
}
#else
/* The argument is reserved in this driver. */
#define custom_storage_begin(pid, action, out) CUDA_RESULT_INVALID_VALUE
#endif

enum cuda_result cuCheckpointProcessLock(int pid, struct cuda_lock_args *args)
{
    return caller_act(pid, ACTION_LOCK, args ? args->timeout_ms : 0);
}

enum cuda_result cuCheckpointProcessCheckpoint(int pid, struct cuda_checkpoint_args *args)
{
    if (args && args->custom_storage_out)
        return custom_storage_begin(pid, ACTION_CHECKPOINT, args->custom_storage_out);
    return caller_act(pid, ACTION_CHECKPOINT, 0);
}

enum cuda_result cuCheckpointProcessRestore(int pid, struct cuda_restore_args *args)
{
    const struct cuda_gpu_pair *pairs = args ? args->gpu_pairs : NULL;
    uint32_t count = args ? args->gpu_pair_count : 0;
    int version;
    cuDriverGetVersion(&version);
    /* In older drivers the map's bytes are reserved, and must be zero. */
    if (count && (version < FIRST_CUDA_WITH_DEVICE_MAP || !cards_can_take(pairs, count)))
        return CUDA_RESULT_INVALID_VALUE;
    if (args && args->custom_storage_out)
        return custom_storage_begin(pid, ACTION_RESTORE, args->custom_storage_out);
    return caller_restore(pid, pairs, count);
}

enum cuda_result cuCheckpointProcessUnlock(int pid, struct cuda_unlock_args *args)
{
    (void)args;
    return caller_act(pid, ACTION_UNLOCK, 0);
}

enum cuda_result cuCheckpointProcessGetState(int pid, enum cuda_process_state *state)
{
    return caller_get_state(pid, state);
}

enum cuda_result cuCheckpointProcessGetRestoreThreadId(int pid, int *tid)
{
    return caller_get_restore_thread(pid, tid);
}
