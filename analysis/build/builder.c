#include "analysis/build/builder.h"

#include "analysis/build/allocations.h"
#include "analysis/build/calls.h"
#include "analysis/build/join.h"
#include "analysis/build/operations.h"
#include "analysis/build/processes.h"
#include "analysis/source/record.h"

struct builder {
    struct timeline *timeline;
    bool keep_calls;
    GPtrArray *sides;
    GHashTable *sides_by_op;
    struct side *recent; /* of the last event, and so most likely of the next */
    GHashTable *allocations;
    int64_t link_ns;
};

static void side_free(void *item)
{
    struct side *side = item;
    g_clear_pointer(&side->caller, caller_side_free);
    g_clear_pointer(&side->target, target_side_free);
    g_free(side->probe_run);
    g_free(side);
}

struct builder *builder_new(struct timeline *timeline, enum load_detail detail)
{
    struct builder *builder = g_new0(struct builder, 1);
    builder->timeline = timeline;
    builder->keep_calls = detail == LOAD_CALLS;
    builder->sides = g_ptr_array_new_with_free_func(side_free);
    builder->sides_by_op = g_hash_table_new(g_int64_hash, g_int64_equal);
    builder->allocations = allocations_new();
    return builder;
}

void builder_free(struct builder *builder)
{
    g_hash_table_unref(builder->allocations);
    g_hash_table_unref(builder->sides_by_op);
    g_ptr_array_unref(builder->sides);
    g_free(builder);
}

/* A copy of the event whose texts are the timeline's. */
static struct event with_own_texts(struct timeline *timeline, const struct event *event)
{
    struct event copy = *event;
    if (event_plain_size(event->id))
        return copy;
    for (const struct schema_field *field = schema_event(event->id)->fields; field->name; field++)
        if (field->type == FIELD_TEXT)
            event_set_text(&copy, field, timeline_text(timeline, event_text(event, field)));
    return copy;
}

static struct side *find_side(struct builder *builder, const struct event_origin *origin,
                              int64_t unix_ns)
{
    struct side *side = builder->recent;
    if (!side || side->op != origin->op)
        side = g_hash_table_lookup(builder->sides_by_op, &origin->op);
    if (!side) {
        side = g_new(struct side, 1);
        *side = (struct side){.op = origin->op, .pid = origin->pid, .first_ns = unix_ns};
        side->identity =
            with_own_texts(builder->timeline, &(struct event){.id = EVENT_PROCESS}).process;
        g_ptr_array_add(builder->sides, side);
        g_hash_table_insert(builder->sides_by_op, &side->op, side);
    }
    side->last_ns = MAX(side->last_ns, unix_ns);
    return builder->recent = side;
}

static void append_frame(GArray **stack, const struct event_stack_frame *event)
{
    if (!*stack)
        *stack = g_array_new(FALSE, FALSE, sizeof(struct frame));
    /* A stack ends where a frame is missing, and a second one is not added to the first. */
    struct frame frame = {event->module, event->build_id, event->offset, NULL};
    if (event->index == (*stack)->len)
        g_array_append_val(*stack, frame);
    if ((*stack)->len == 0)
        g_clear_pointer(stack, g_array_unref);
}

static void take_at_caller(struct side *side, const struct event *event)
{
    if (!side->caller)
        side->caller = caller_side_new();
    if (event->id == EVENT_STACK_FRAME)
        append_frame(&side->caller->stack, &event->stack_frame);
    else
        caller_side_take(side->caller, event, side->last_ns);
}

#define REPLACE(pointer, value) (g_free(pointer), (pointer) = g_memdup2(&(value), sizeof(value)))

static void take_at_target(struct builder *builder, struct side *side, struct event *event)
{
    if (!side->target)
        side->target = target_side_new(builder->timeline, builder->keep_calls, event->origin.tid,
                                       side->last_ns);
    struct target_side *target = side->target;
    target_side_advance(target, side->last_ns);

    switch (event->id) {
    case EVENT_HOST_STATE:
        REPLACE(target->operation->host, event->host_state);
        break;
    case EVENT_BOOST:
        REPLACE(target->operation->boost, event->boost);
        break;
    case EVENT_STACK_FRAME: {
        struct call_total *total = calls_total_for_frame(target, event);
        if (total)
            append_frame(&total->stack, &event->stack_frame);
        break;
    }
    case EVENT_OPERATION_BEGIN:
    case EVENT_OPERATION_END:
    case EVENT_PHASE_BEGIN:
    case EVENT_PHASE_END:
        target_side_take(target, event);
        break;
    default:
        if (event->id == EVENT_IOCTL_END)
            allocations_track(builder->allocations, side, &event->ioctl_end);
        calls_take(target, event);
    }
}

static bool is_a_callers(const struct event *event)
{
    return event->id == EVENT_API_BEGIN || event->id == EVENT_API_END ||
           event->id == EVENT_REQUEST_BEGIN || event->id == EVENT_REQUEST_END ||
           (event->id == EVENT_STACK_FRAME && event->stack_frame.call == CALL_NONE);
}

void builder_take(void *context, const struct event *borrowed, int64_t unix_ns)
{
    struct builder *builder = context;
    struct event event = with_own_texts(builder->timeline, borrowed);
    struct side *side = find_side(builder, &event.origin, unix_ns);

    if (event.id == EVENT_PROCESS) {
        side->identified = true;
        side->identity = event.process;
    } else if (event.id == EVENT_PROBE_RUN) {
        REPLACE(side->probe_run, event.probe_run);
    } else if (event.id == EVENT_PROBE_LINK) {
        if (unix_ns >= builder->link_ns)
            REPLACE(builder->timeline->link, event.probe_link);
        builder->link_ns = MAX(builder->link_ns, unix_ns);
    } else if (is_a_callers(&event)) {
        if (!side->target) /* no side is both */
            take_at_caller(side, &event);
    } else if (!side->caller) {
        take_at_target(builder, side, &event);
    }
}

/* Ties are broken by `op`, so that the result does not depend on how the files were named. */
static int compare_sides(const void *a, const void *b)
{
    const struct side *left = *(struct side *const *)a, *right = *(struct side *const *)b;
    if (left->first_ns != right->first_ns)
        return left->first_ns < right->first_ns ? -1 : 1;
    return (left->op > right->op) - (left->op < right->op);
}

static int compare_operations(const void *a, const void *b)
{
    const struct operation *left = *(struct operation *const *)a;
    const struct operation *right = *(struct operation *const *)b;
    if (left->start_ns != right->start_ns)
        return left->start_ns < right->start_ns ? -1 : 1;
    return (left->target->pid > right->target->pid) - (left->target->pid < right->target->pid);
}

static void shift_calls(struct call *calls, unsigned count, int64_t origin_ns)
{
    for (unsigned i = 0; i < count; i++)
        if (calls[i].start_ns)
            calls[i].start_ns -= origin_ns;
}

static void shift_operation(struct operation *operation, int64_t origin_ns)
{
    operation->start_ns -= origin_ns;
    if (operation->caller)
        operation->caller->start_ns -= origin_ns;
    for (unsigned i = 0; i < operation->phases->len; i++)
        g_array_index(operation->phases, struct phase, i).start_ns -= origin_ns;

    shift_calls((struct call *)operation->calls->data, operation->calls->len, origin_ns);
    shift_calls((struct call *)operation->slowest_calls->data, operation->slowest_calls->len,
                origin_ns);
    shift_calls(&operation->first_failure, 1, origin_ns);
    shift_calls(&operation->last_call, 1, origin_ns);
}

/* The origin is where the first operation begins, with its caller and the tracer's start-up. */
static void move_to_origin(struct timeline *timeline, const GPtrArray *sides)
{
    int64_t origin_ns = INT64_MAX;
    for (unsigned i = 0; i < sides->len; i++) {
        const struct side *side = sides->pdata[i];
        if (side->operation)
            origin_ns = MIN(origin_ns, side->first_ns - side_startup_ns(side));
    }
    timeline->origin_unix_ns = origin_ns;
    for (unsigned i = 0; i < timeline->operations->len; i++)
        shift_operation(timeline->operations->pdata[i], origin_ns);
}

void builder_finish(struct builder *builder)
{
    struct timeline *timeline = builder->timeline;
    g_ptr_array_sort(builder->sides, compare_sides);
    processes_identify(timeline, builder->sides);
    join_sides(builder->sides);
    operations_assemble(timeline, builder->sides);
    processes_resolve_pids(timeline, builder->sides);
    move_to_origin(timeline, builder->sides);
    g_ptr_array_sort(timeline->operations, compare_operations);
}
