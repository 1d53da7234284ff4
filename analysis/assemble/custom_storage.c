/*
 * With custom storage, an operation is two calls and the caller's own copy between them:
 *
 *     | Checkpoint or Restore | the caller copies | cuCheckpointOperationComplete |
 *     | setup                 | copy              | teardown or rebuild           |
 *
 * Each call is a side. The first has made the operation and its `caller`, and a handle ties the
 * second to it.
 */
#include <inttypes.h>

#include "analysis/assemble/steps.h"
#include "analysis/source/reader.h"
#include "common/cuda_checkpoint.h"

static struct phase *last_phase(const struct operation *operation)
{
    return &g_array_index(operation->phases, struct phase, operation->phases->len - 1);
}

/* Lengthens the last phase, and with it the operation. */
static void last_until(struct operation *operation, int64_t end_ns)
{
    struct phase *phase = last_phase(operation);
    end_ns = MAX(end_ns, operation_end_ns(operation));
    phase->duration_ns = end_ns - phase->start_ns;
    if (phase->in_caller && phase->kind != PHASE_COPY)
        phase->traced_ns = phase->duration_ns;
    operation->duration_ns = end_ns - operation->start_ns;
}

static struct phase *begin_phase(struct operation *operation, enum phase_kind kind)
{
    int64_t start_ns = operation->start_ns;
    if (operation->phases->len) {
        last_phase(operation)->finished |= last_phase(operation)->in_caller;
        start_ns = operation_end_ns(operation);
    }
    struct phase *phase = operation_add_phase(operation, kind);
    phase->start_ns = start_ns;
    phase->in_caller = true;
    return phase;
}

static bool restores(const struct operation *operation)
{
    return operation->action == ACTION_RESTORE;
}

static bool moves_memory(const struct operation *operation)
{
    return operation->action == ACTION_CHECKPOINT || restores(operation);
}

static int32_t state_midway(const struct operation *operation)
{
    return restores(operation) ? CUDA_STATE_RESTORING : CUDA_STATE_CHECKPOINTING;
}

static bool has_mapped(const struct side *side)
{
    const struct caller_side *caller = side->caller;
    return side->operation && caller->custom_storage && caller->api.ended &&
           caller->api.result == CUDA_RESULT_SUCCESS && moves_memory(side->operation);
}

static void take_mapping(struct operation *operation, const struct caller_side *caller)
{
    if (!operation->phases->len)
        begin_phase(operation, PHASE_SETUP);
    last_until(operation, caller->api.end_ns);
    begin_phase(operation, PHASE_COPY)->bytes = caller->mapped_bytes;

    operation->custom_storage = CUSTOM_STORAGE_MAPPED;
    operation->bytes = caller->mapped_bytes;
    operation->mapped_devices = caller->mapped_devices;
    operation->status = OPERATION_UNFINISHED;
    operation->state_after = state_midway(operation);
}

/* A second try, after a failure, lengthens the phase of the first. */
static void take_completion(struct operation *operation, const struct side *side)
{
    const struct span *call = &side->caller->api;
    if (operation->custom_storage == CUSTOM_STORAGE_MAPPED) {
        last_until(operation, call->begin_ns);
        begin_phase(operation, restores(operation) ? PHASE_REBUILD : PHASE_TEARDOWN);
        operation->custom_storage = CUSTOM_STORAGE_COMPLETING;
    }
    last_until(operation, call->ended ? call->end_ns : side->last_ns);
    last_phase(operation)->finished = call->ended;
    operation->status = OPERATION_UNFINISHED;
    if (!call->ended)
        return;

    operation_conclude(operation, call->result);
    if (operation->status != OPERATION_OK)
        operation->state_after = -1;
    else
        operation->state_after = restores(operation) ? CUDA_STATE_LOCKED : CUDA_STATE_CHECKPOINTED;
}

/* Older traces have no handles. There, a thread is taken to complete what it began. */
static char *key_of(const struct side *side)
{
    const struct caller_side *caller = side->caller;
    return g_strdup_printf("%p %" PRIx64 " %d", (void *)side->process, caller->handle,
                           caller->handle ? 0 : caller->tid);
}

static void complete(struct timeline *timeline, GHashTable *open, const struct side *side)
{
    g_autofree char *key = key_of(side);
    struct operation *operation = g_hash_table_lookup(open, key);
    if (!operation) {
        side_warn(timeline, side,
                  "pid %d called cuCheckpointOperationComplete for no operation that is open in "
                  "the trace",
                  side->pid);
        return;
    }
    take_completion(operation, side);
    if (operation->status == OPERATION_OK)
        g_hash_table_remove(open, key);
}

/* A target's events end with its reply to the first call, which does not finish the operation. */
static void doubt_targets_end(struct operation *operation)
{
    bool is_midway = moves_memory(operation) && operation->state_after == state_midway(operation);
    if (is_midway && operation->status == OPERATION_OK && !operation->custom_storage) {
        operation->custom_storage = CUSTOM_STORAGE_UNSEEN;
        operation->status = OPERATION_UNFINISHED;
    }
}

void custom_storage_assemble(struct timeline *timeline, const GPtrArray *sides)
{
    g_autoptr(GHashTable) open = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 0; i < sides->len; i++) {
        const struct side *side = sides->pdata[i];
        if (!side->caller)
            continue;
        if (caller_side_completes(side->caller)) {
            complete(timeline, open, side);
        } else if (has_mapped(side)) {
            take_mapping(side->operation, side->caller);
            g_hash_table_insert(open, key_of(side), side->operation);
        }
    }
    for (unsigned i = 0; i < timeline->operations->len; i++)
        doubt_targets_end(timeline->operations->pdata[i]);
}
