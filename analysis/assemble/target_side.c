#include "analysis/assemble/target_side.h"

#include "analysis/assemble/caller_side.h"
#include "analysis/assemble/calls.h"

struct target_side *target_side_new(struct timeline *timeline, bool keep_calls, int32_t tid,
                                    int64_t unix_ns)
{
    struct target_side *target = g_new0(struct target_side, 1);
    target->operation = timeline_add_operation(timeline, NULL);
    target->operation->status = OPERATION_UNFINISHED;
    target->operation->tid = tid;
    target->operation->start_ns = target->now_ns = unix_ns;
    calls_init(target, timeline->spill, keep_calls);
    return target;
}

void target_side_free(struct target_side *target)
{
    calls_clear(target);
    g_free(target);
}

static struct phase *last_phase(const struct target_side *target)
{
    GArray *phases = target->operation->phases;
    return phases->len ? &g_array_index(phases, struct phase, phases->len - 1) : NULL;
}

void target_side_advance(struct target_side *target, int64_t unix_ns)
{
    if (target->ended || unix_ns <= target->now_ns)
        return;
    if (target->open_calls)
        last_phase(target)->traced_ns += unix_ns - target->now_ns;
    if (target->open_copies)
        last_phase(target)->memcpy_ns += unix_ns - target->now_ns;
    target->now_ns = unix_ns;
}

static struct phase *start_phase(struct target_side *target, enum phase_kind kind, int64_t unix_ns)
{
    int64_t start_ns = last_phase(target) ? unix_ns : target->operation->start_ns;
    struct phase *phase = operation_add_phase(target->operation, kind);
    phase->start_ns = start_ns;
    target->phase_named = false;
    target->last_copy_ns = 0;
    return phase;
}

struct phase *target_side_phase(struct target_side *target, enum phase_kind guess)
{
    struct phase *phase = last_phase(target);
    if (!phase)
        return start_phase(target, guess, target->now_ns);
    if (!target->phase_named && guess != PHASE_SETUP)
        phase->kind = guess;
    return phase;
}

/* A phase that only a later version knows is shown as the driver's other work. */
static enum phase_kind known_kind(enum phase_kind kind)
{
    return kind <= PHASE_FREE ? kind : PHASE_SETUP;
}

static void begin_phase(struct target_side *target, enum phase_kind kind)
{
    start_phase(target, kind, target->now_ns);
    target->phase_named = true;
}

static void end_phase(struct target_side *target, const struct event_phase_end *end)
{
    enum phase_kind kind = known_kind(end->phase);
    struct phase *phase = last_phase(target);
    if (!phase || phase->finished || (target->phase_named && phase->kind != kind))
        phase = start_phase(target, kind, target->now_ns);

    phase->kind = kind;
    phase->finished = true;
    phase->usage = *end;
    phase->usage.phase = kind;
    phase->bytes = end->bytes;
    target->phase_named = true;
}

static void begin_operation(struct target_side *target, const struct event_operation_begin *begin)
{
    struct operation *operation = target->operation;
    if (!last_phase(target))
        operation->start_ns = target->now_ns;
    operation->action = begin->action;
    operation->toggle = begin->toggle;
    operation->summary = begin->summary;
    operation->timeout_ms = begin->timeout_ms;
    operation->state_before = begin->state;
    target->channel = begin->channel;
    target->begun = target->action_known = true;
}

static void end_operation(struct target_side *target, const struct event_operation_end *end)
{
    struct operation *operation = target->operation;
    operation->action = end->action;
    operation->state_after = end->state;
    operation->bytes = end->bytes;
    operation->throttled_ns = end->throttled_ns;
    operation->caller_left = end->caller_left;
    operation_conclude(operation, end->result);
    target->ended = target->action_known = true;
    calls_finish(target);
}

void target_side_take(struct target_side *target, const struct event *event)
{
    if (target->ended)
        return;
    target->beyond_staging = true;
    if (!target->begun)
        target->operation->tid = event->origin.tid;

    if (event->id == EVENT_OPERATION_BEGIN)
        begin_operation(target, &event->operation_begin);
    else if (event->id == EVENT_OPERATION_END)
        end_operation(target, &event->operation_end);
    else if (event->id == EVENT_PHASE_BEGIN)
        begin_phase(target, known_kind(event->phase_begin.phase));
    else
        end_phase(target, &event->phase_end);
}

static void tile_phases(struct operation *operation)
{
    int64_t end_ns = operation_end_ns(operation);
    for (unsigned i = operation->phases->len; i-- > 0;) {
        struct phase *phase = &g_array_index(operation->phases, struct phase, i);
        phase->duration_ns = end_ns - phase->start_ns;
        end_ns = phase->start_ns;

        /* The other half of the tracer's time falls inside the calls. */
        phase->between_copies_ns -=
            MIN((uint64_t)phase->between_copies_ns, phase->usage.tracer_ns / 2);
        phase->between_copies_ns =
            MIN(phase->between_copies_ns, phase->duration_ns - phase->memcpy_ns);
    }
}

void target_side_finish(struct target_side *target, int64_t end_ns)
{
    struct operation *operation = target->operation;
    if (!last_phase(target))
        target_side_phase(target, operation->action == ACTION_LOCK ? PHASE_DRAIN : PHASE_SETUP);
    target_side_advance(target, end_ns);
    calls_finish(target);
    operation->duration_ns = target->now_ns - operation->start_ns;
    tile_phases(operation);
}
