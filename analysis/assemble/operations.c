#include "analysis/assemble/failures.h"
#include "analysis/assemble/steps.h"
#include "analysis/source/reader.h"
#include "analysis/timeline/spill.h"
#include "common/cuda_checkpoint.h"
#include "tracepoints/schema.h"

/* What a caller knows of an operation whose begin the target's events do not have. */
static void take_request(struct operation *operation, const struct caller_side *caller)
{
    operation->action = caller->action;
    operation->toggle = caller->toggle;
    operation->timeout_ms = caller->timeout_ms;
    operation->state_before = caller->state_before;
}

/*
 * Older traces do not say whether the kernel counts CPU time and page faults. Populating the
 * driver's own buffer always costs both, so a zero there means that it does not.
 */
static void infer_uncounted(struct operation *operation)
{
    bool has_populated = false, has_cpu = false, has_faults = false;
    for (guint i = 0; i < operation->phases->len; i++) {
        const struct event_phase_end *usage =
            &g_array_index(operation->phases, struct phase, i).usage;
        has_populated |= usage->phase == PHASE_ALLOCATE && usage->bytes && !operation->boost;
        has_cpu |= usage->user_ns || usage->system_ns;
        has_faults |= usage->minor_faults || usage->major_faults;
    }
    for (guint i = 0; has_populated && i < operation->phases->len; i++) {
        struct event_phase_end *usage = &g_array_index(operation->phases, struct phase, i).usage;
        usage->cpu_unknown |= !has_cpu;
        usage->faults_unknown |= !has_faults;
    }
}

/*
 * An operation that never ended lasts until its caller gave up, or else until its own last event.
 */
static void finish_known(struct side *side)
{
    struct target_side *target = side->target;
    struct operation *operation = target->operation;
    int64_t end_ns = 0;
    if (side->partner && !target->begun)
        take_request(operation, side->partner->caller);
    if (side->partner && !target->ended) {
        caller_side_tell_outcome(side->partner->caller, operation);
        end_ns = MIN(caller_side_wait_end_ns(side->partner->caller), side->partner->last_ns);
    }
    operation->target_traced = true;
    operation->start_missing = !target->begun;
    target_side_finish(target, end_ns);
    if (target->ended) /* or boost's event may be still to come */
        infer_uncounted(operation);
}

/* Without a caller, the operation's result can only be that of its staging mapping. */
static void finish_unknown(struct side *side)
{
    struct operation *operation = side->target->operation;
    target_side_finish(side->target, 0);
    g_array_set_size(operation->phases, 0);
    operation->conversation_unknown = true;
    if (!side->partner && operation->last_call.finished)
        operation_conclude(operation, operation->last_call.error ? CUDA_RESULT_OPERATING_SYSTEM
                                                                 : CUDA_RESULT_SUCCESS);
}

static void merge_buffer(struct target_side *into, const struct target_side *from)
{
    struct operation *operation = into->operation;
    const struct operation *other = from->operation;
    operation->staging_bytes += other->staging_bytes;
    operation->staging_buffers += other->staging_buffers;
    operation->last_call = other->last_call;
    g_autoptr(GArray) calls = operation_calls(other);
    spill_move(into->spill, &operation->calls, calls, calls->len);
    g_autoptr(GArray) slowest = operation_slowest_calls(other);
    spill_move(into->spill, &operation->slowest_calls, slowest, slowest->len);
    g_array_append_vals(into->failures, from->failures->data, from->failures->len);
}

static void assemble_target(struct timeline *timeline, struct side *side)
{
    struct operation *operation = side->target->operation;
    if (side_has_unknown_conversation(side))
        finish_unknown(side);
    else
        finish_known(side);

    const struct side *first = side->partner ? side->partner->partner : side;
    if (first != side) {
        merge_buffer(first->target, side->target);
        side->target->operation = NULL;
    } else if ((side->partner || side->target->action_known) &&
               operation->action <= ACTION_UNLOCK) {
        operation->target = side->process;
        operation->tracer_startup_ns = side_tracer_ns_before(side, operation->start_ns);
        side->operation = operation;
    } else {
        side_warn(timeline, side,
                  "pid %d has events of an operation that cannot be told: they are left out",
                  side->pid);
        side->target->operation = NULL;
    }
}

/* Where the target's phases are not known, the operation is what its caller saw of it. */
static void take_callers_view(struct operation *operation, const struct side *side)
{
    const struct caller_side *caller = side->caller;
    take_request(operation, caller);
    operation->status = OPERATION_UNFINISHED;
    caller_side_tell_outcome(caller, operation);
    operation->conversation_unknown |=
        !caller->request.begun && !caller->request.ended && operation->status == OPERATION_OK;
    operation->start_ns = operation->caller->start_ns;
    operation->duration_ns = operation->caller->duration_ns;
    operation->tracer_startup_ns = 0;
}

static struct caller *caller_new(const struct side *side)
{
    struct caller_side *from = side->caller;
    const struct span *outer = caller_side_last_span(from);
    int64_t end_ns = outer->ended ? outer->end_ns : side->last_ns;
    if (!outer->ended && side->partner)
        end_ns = MAX(end_ns, side->partner->last_ns);

    struct caller *caller = g_new(struct caller, 1);
    *caller = (struct caller){
        .process = side->process,
        .tid = from->tid,
        .function = outer == &from->api ? api_function_name(from->function) : NULL,
        .start_ns = caller_side_begin_ns(from),
        .duration_ns = MAX(end_ns - caller_side_begin_ns(from), 0),
        .tracer_startup_ns = side_tracer_ns_before(side, caller_side_begin_ns(from)),
        .target_went_away = caller_side_lost_target(from),
        .unfinished = !outer->ended,
        .target_pid = from->target_pid,
        .stack = g_steal_pointer(&from->stack),
        .sent_request = from->request.begun || from->request.ended,
        .made_contact = from->contact.begun,
        .contact = from->last_move,
        .gpu_pairs = from->gpu_pairs,
        .custom_storage = from->custom_storage,
    };
    return caller;
}

static void assemble_caller(struct timeline *timeline, struct side *side)
{
    side->operation =
        side->partner ? side->partner->operation : timeline_add_operation(timeline, NULL);
    if (!side->operation)
        return;
    side->operation->caller = caller_new(side);
    if (!side->operation->target_traced)
        take_callers_view(side->operation, side);
}

static void find_first_failures(const GPtrArray *sides)
{
    g_autoptr(GArray) harmless = g_array_new(FALSE, FALSE, sizeof(struct call));
    for (unsigned i = 0; i < sides->len; i++) {
        const struct side *side = sides->pdata[i];
        if (side->target && side->operation && side->operation->status == OPERATION_OK)
            for (unsigned j = 0; j < side->target->failures->len; j++)
                failures_note(harmless, &g_array_index(side->target->failures, struct call, j));
    }

    for (unsigned i = 0; i < sides->len; i++) {
        const struct side *side = sides->pdata[i];
        if (!side->target || !side->operation || side->operation->status == OPERATION_OK)
            continue;
        const struct call *failure = failures_pick(side->target->failures, harmless);
        if (failure)
            side->operation->first_failure = *failure;
    }
}

void operations_assemble(struct timeline *timeline, const GPtrArray *sides)
{
    g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < sides->len; i++) {
        struct side *side = sides->pdata[i];
        if (!side->target)
            continue;
        assemble_target(timeline, side);
        g_hash_table_add(kept, side->target->operation);
    }
    keep_members(timeline->operations, kept);
    for (unsigned i = 0; i < sides->len; i++) {
        struct side *side = sides->pdata[i];
        if (side->caller &&
            (caller_side_asks_action(side->caller) || caller_side_is_stuck_query(side->caller)))
            assemble_caller(timeline, side);
        if (side->caller && side->caller->contact.begun)
            timeline->searched_pid =
                side->caller->last_move.step == CONTACT_SEARCH ? side->caller->target_pid : 0;
    }
    find_first_failures(sides);
}
