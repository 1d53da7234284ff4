#include "analysis/assemble/builder.h"

#include "analysis/assemble/calls.h"
#include "analysis/assemble/steps.h"
#include "analysis/source/reader.h"
#include "analysis/source/record.h"
#include "common/units.h"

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
    g_free(side->caller);
    g_clear_pointer(&side->target, target_side_free);
    g_clear_pointer(&side->command, command_side_free);
    g_free(side->mark);
    g_free(side->probe_run);
    g_free(side->exit);
    g_free(side);
}

struct builder *builder_new(struct timeline *timeline, enum load_detail detail)
{
    struct builder *builder = g_new0(struct builder, 1);
    builder->timeline = timeline;
    builder->keep_calls = detail != LOAD_TOTALS;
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

/* NULL for a side that is a target: none is both. */
static struct caller_side *as_caller(struct side *side)
{
    if (!side->caller && !side->target)
        side->caller = caller_side_new();
    return side->caller;
}

/* NULL for a side that is a caller. Otherwise the target has moved on to the event's time. */
static struct target_side *as_target(struct builder *builder, struct side *side,
                                     const struct event *event)
{
    if (side->caller)
        return NULL;
    if (!side->target)
        side->target = target_side_new(builder->timeline, builder->keep_calls, event->origin.tid,
                                       side->last_ns);
    target_side_advance(side->target, side->last_ns);
    return side->target;
}

static void take_frame(struct builder *builder, struct side *side, const struct event *event)
{
    if (event->stack_frame.call == CALL_NONE) {
        if (as_caller(side))
            side->caller->stack =
                stacks_extend(builder->timeline, side->caller->stack, &event->stack_frame);
    } else if (as_target(builder, side, event)) {
        struct call_total *total = calls_total_for_frame(side->target, event);
        if (total)
            total->stack = stacks_extend(builder->timeline, total->stack, &event->stack_frame);
    }
}

/* An ioctl's status is numbered by the kernel module. */
static uint16_t kernel_series(const struct event_process *identity)
{
    const char *version = *identity->kernel_module ? identity->kernel_module : identity->driver;
    return g_ascii_strtoull(version, NULL, 10);
}

static void take_call(struct builder *builder, struct side *side, struct event *event)
{
    if (!as_target(builder, side, event))
        return;
    if (event->id == EVENT_IOCTL_END) {
        allocations_track(builder->allocations, side, &event->ioctl_end);
        side->target->driver_series = kernel_series(&side->identity);
    }
    calls_take(side->target, event);
}

#define REPLACE(pointer, value) (g_free(pointer), (pointer) = g_memdup2(&(value), sizeof(value)))

static void take_link(struct builder *builder, const struct event_probe_link *link, int64_t unix_ns)
{
    if (unix_ns < builder->link_ns)
        return;
    REPLACE(builder->timeline->link, *link);
    builder->link_ns = unix_ns;
}

/* A notice without gaps repeats for each operation and rank: with no pid, it is one warning. */
static void take_notice(struct timeline *timeline, const struct event *event)
{
    if (!event->notice.gaps) {
        add_warning(timeline->warnings, "%s", event->notice.text);
        return;
    }
    add_warning(timeline->warnings, "pid %d: %s", event->origin.pid, event->notice.text);
    timeline->lost_events += MIN(event->notice.gaps, UINT32_MAX);
    timeline->more_may_be_lost = true;
}

void builder_take(void *context, const struct event *borrowed, int64_t unix_ns)
{
    struct builder *builder = context;
    struct event event = with_own_texts(builder->timeline, borrowed);
    struct side *side = find_side(builder, &event.origin, unix_ns);

    /* No default, so that the compiler asks where each new event goes. */
    switch (event.id) {
    case EVENT_PROCESS:
        side->identified = true;
        side->identity = event.process;
        side->identity.labels = servers_clean_labels(builder->timeline, event.process.labels);
        break;
    case EVENT_NOTICE:
        if (unix_ns >= builder->timeline->flaws_since_ns)
            take_notice(builder->timeline, &event);
        break;
    case EVENT_PROBE_RUN:
        REPLACE(side->probe_run, event.probe_run);
        break;
    case EVENT_PROBE_LINK:
        take_link(builder, &event.probe_link, unix_ns);
        break;
    case EVENT_EXIT:
        REPLACE(side->exit, event.exit);
        break;
    case EVENT_CONTACT:
    case EVENT_API_BEGIN:
    case EVENT_API_END:
    case EVENT_REQUEST_BEGIN:
    case EVENT_REQUEST_END:
        if (as_caller(side))
            caller_side_take(side->caller, &event, side->last_ns);
        break;
    case EVENT_OPERATION_END:
    case EVENT_OPERATION_BEGIN:
    case EVENT_PHASE_BEGIN:
    case EVENT_PHASE_END:
        if (as_target(builder, side, &event))
            target_side_take(side->target, &event);
        break;
    case EVENT_HOST_STATE:
        if (as_target(builder, side, &event))
            REPLACE(side->target->operation->host, event.host_state);
        break;
    case EVENT_GPU:
        if (as_target(builder, side, &event))
            operation_add_gpu(builder->timeline, side->target->operation, event.gpu.uuid);
        break;
    case EVENT_BOOST:
        if (as_target(builder, side, &event))
            REPLACE(side->target->operation->boost, event.boost);
        break;
    case EVENT_STORE:
        if (as_target(builder, side, &event))
            operation_add_store_file(side->target->operation, &event.store);
        break;
    case EVENT_IOCTL_BEGIN:
    case EVENT_IOCTL_END:
    case EVENT_MAPPING_BEGIN:
    case EVENT_MAPPING_END:
    case EVENT_FILE_BEGIN:
    case EVENT_FILE_END:
    case EVENT_COPY_BEGIN:
    case EVENT_COPY_END:
    case EVENT_COPY_RUN:
        take_call(builder, side, &event);
        break;
    case EVENT_STACK_FRAME:
        take_frame(builder, side, &event);
        break;
    case EVENT_TRANSITION_BEGIN:
    case EVENT_TRANSITION_END:
    case EVENT_TRANSITION_RANK:
    case EVENT_STAGE_BEGIN:
    case EVENT_STAGE_END:
    case EVENT_STARTED:
    case EVENT_TRANSFER:
        if (!side->command)
            side->command = command_side_new(builder->timeline, side->op, side->last_ns);
        command_side_take(side->command, &event, side->last_ns);
        break;
    case EVENT_MARK:
        REPLACE(side->mark, event.mark);
        break;
    case EVENT_COUNT:
        break;
    }
}

/* Ties are broken by `op`, so that the result does not depend on how the files were named. */
static int compare_sides(const void *a, const void *b)
{
    const struct side *left = *(struct side *const *)a, *right = *(struct side *const *)b;
    return ORDER(left->first_ns, right->first_ns) ?: ORDER(left->op, right->op);
}

static int compare_operations(const void *a, const void *b)
{
    const struct operation *left = *(struct operation *const *)a;
    const struct operation *right = *(struct operation *const *)b;
    return ORDER(left->start_ns, right->start_ns) ?: ORDER(left->target->pid, right->target->pid);
}

/* The origin is the earliest start of a transition, an operation, its caller or their tracer. */
static void move_to_origin(struct timeline *timeline, const GPtrArray *sides)
{
    int64_t origin_ns = INT64_MAX;
    for (unsigned i = 0; i < sides->len; i++) {
        const struct side *side = sides->pdata[i];
        if (side->operation)
            origin_ns = MIN(origin_ns, side->first_ns - side_startup_ns(side));
    }
    if (timeline->transitions->len)
        origin_ns =
            MIN(origin_ns, ((struct transition *)timeline->transitions->pdata[0])->start_ns);

    timeline_move_origin(timeline, origin_ns);
}

void builder_finish(struct builder *builder)
{
    struct timeline *timeline = builder->timeline;
    g_ptr_array_sort(builder->sides, compare_sides);
    processes_identify(timeline, builder->sides);
    join_sides(builder->sides);
    operations_assemble(timeline, builder->sides);
    custom_storage_assemble(timeline, builder->sides);
    startups_find(builder->sides);
    processes_resolve_pids(timeline, builder->sides);
    history_attach_exits(builder->sides);
    g_ptr_array_sort(timeline->operations, compare_operations);
    servers_assemble(timeline, builder->sides);
    history_find(timeline);
    transitions_assemble(timeline, builder->sides);
    servers_name_transitions(timeline);
    move_to_origin(timeline, builder->sides);
}

const GPtrArray *builder_sides(const struct builder *builder)
{
    return builder->sides;
}
