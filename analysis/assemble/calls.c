#include "analysis/assemble/calls.h"

#include "analysis/assemble/failures.h"
#include "analysis/assemble/totals.h"
#include "analysis/timeline/spill.h"
#include "tracepoints/schema.h"

#define CALLS_PER_SPILL 1024

struct thread {
    int32_t tid;
    bool busy;
    struct call call;      /* the one under way, or else the last */
    unsigned phase;        /* in which the call began */
    unsigned index;        /* of the call among the operation's, if those are kept */
    unsigned copied_phase; /* one more than the last phase in which the thread copied */
};

struct pending_calls {
    GArray *threads;
    GArray *calls;     /* struct call: those after the spilled ones; NULL if calls are not kept */
    GArray *slowest;   /* struct call */
    GPtrArray *totals; /* for each phase, an array of struct call_total */
};

void calls_init(struct target_side *target, struct spill *spill, bool keep_calls)
{
    target->spill = spill;
    target->failures = g_array_new(FALSE, FALSE, sizeof(struct call));
    target->pending = g_new(struct pending_calls, 1);
    *target->pending = (struct pending_calls){
        .threads = g_array_new(FALSE, FALSE, sizeof(struct thread)),
        .calls = keep_calls ? g_array_new(FALSE, FALSE, sizeof(struct call)) : NULL,
        .slowest = g_array_new(FALSE, FALSE, sizeof(struct call)),
        .totals = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
    };
}

static void pending_free(struct pending_calls *pending)
{
    g_array_unref(pending->threads);
    g_clear_pointer(&pending->calls, g_array_unref);
    g_array_unref(pending->slowest);
    g_ptr_array_unref(pending->totals);
    g_free(pending);
}

void calls_clear(struct target_side *target)
{
    g_clear_pointer(&target->pending, pending_free);
    g_array_unref(target->failures);
}

/* The totals of the phase in which the thread's call began. */
static GArray *totals_for(struct target_side *target, const struct thread *thread)
{
    GPtrArray *totals = target->pending->totals;
    while (totals->len <= thread->phase)
        g_ptr_array_add(totals, g_array_new(FALSE, FALSE, sizeof(struct call_total)));
    return totals->pdata[thread->phase];
}

/* Spills the calls before the first that is under way, so that a huge operation fits in memory. */
static void spill_ended_calls(struct target_side *target)
{
    const struct pending_calls *pending = target->pending;
    struct spilled *spilled = &target->operation->calls;
    unsigned ended = pending->calls->len;
    for (unsigned i = 0; i < pending->threads->len; i++) {
        const struct thread *thread = &g_array_index(pending->threads, struct thread, i);
        if (thread->busy)
            ended = MIN(ended, thread->index - spilled->count);
    }
    spill_move(target->spill, spilled, pending->calls, ended);
}

/* Appends the thread's call to the operation's, if those are kept. */
static void keep_call(struct target_side *target, struct thread *thread)
{
    GArray *calls = target->pending->calls;
    if (!calls)
        return;
    thread->index = target->operation->calls.count + calls->len;
    g_array_append_val(calls, thread->call);
    if (calls->len % CALLS_PER_SPILL == 0)
        spill_ended_calls(target);
}

static struct thread *find_thread(struct target_side *target, int32_t tid)
{
    GArray *threads = target->pending->threads;
    for (unsigned i = 0; i < threads->len; i++)
        if (g_array_index(threads, struct thread, i).tid == tid)
            return &g_array_index(threads, struct thread, i);
    g_array_append_vals(threads, &(struct thread){.tid = tid}, 1);
    return &g_array_index(threads, struct thread, threads->len - 1);
}

static bool is_copy(enum call_kind kind)
{
    return kind == CALL_COPY_OUT || kind == CALL_COPY_IN;
}

/* Counts the bytes so far. The end event of the phase or the operation replaces this count. */
static void count_bytes(struct target_side *target, struct phase *phase, const struct call *call)
{
    if (!is_copy(call->kind) && (!call->staging || call->error))
        return;
    if (!phase->finished)
        phase->bytes += call->bytes;

    if (call->staging) {
        struct staging *staging = call->kind == CALL_MMAP ? &target->mapped : &target->unmapped;
        staging->bytes += call->bytes;
        staging->buffers++;
    } else if (!target->ended) {
        target->operation->bytes += call->bytes;
    }
}

static void close_call(struct target_side *target, struct thread *thread)
{
    struct operation *operation = target->operation;
    struct call *call = &thread->call;
    thread->busy = false;
    call->duration_ns = target->now_ns - call->start_ns;
    if (target->pending->calls)
        g_array_index(target->pending->calls, struct call, thread->index - operation->calls.count) =
            *call;

    target->open_calls--;
    if (is_copy(call->kind) && --target->open_copies == 0) {
        target->last_copy_ns = target->now_ns;
        target->last_copy_was_alone = true;
    }

    struct phase *phase = &g_array_index(operation->phases, struct phase, thread->phase);
    totals_add(phase, totals_for(target, thread), call);
    count_bytes(target, phase, call);
    slowest_calls_add(target->pending->slowest, call);
    failures_note(target->failures, call);
    if (call->tid == operation->last_call.tid && call->start_ns == operation->last_call.start_ns)
        operation->last_call = *call;
}

static enum phase_kind usual_phase(const struct call *call)
{
    if (is_copy(call->kind))
        return PHASE_COPY;
    if (call->staging)
        return call->kind == CALL_MMAP ? PHASE_ALLOCATE : PHASE_FREE;
    return PHASE_SETUP;
}

/* Guesses the action of an operation whose begin and end are both missing. */
static void infer_action(struct target_side *target, const struct call *call)
{
    if (target->action_known || usual_phase(call) == PHASE_SETUP)
        return;
    bool outward = call->kind == CALL_COPY_OUT || call->kind == CALL_MMAP;
    target->operation->action = outward ? ACTION_CHECKPOINT : ACTION_RESTORE;
    target->action_known = true;
}

static void open_copy(struct target_side *target, struct thread *thread, struct phase *phase)
{
    if (target->open_copies++ == 0 && target->last_copy_ns)
        phase->between_copies_ns += target->now_ns - target->last_copy_ns;
    if (thread->copied_phase != thread->phase + 1)
        phase->copy_threads++;
    thread->copied_phase = thread->phase + 1;
}

static void open_call(struct target_side *target, struct thread *thread, struct call call)
{
    if (thread->busy) /* the end of its last call was lost */
        close_call(target, thread);

    struct operation *operation = target->operation;
    struct phase *phase = target_side_phase(target, usual_phase(&call));
    call.start_ns = target->now_ns;
    call.tid = thread->tid;
    thread->busy = true;
    thread->call = call;
    thread->phase = operation->phases->len - 1;
    keep_call(target, thread);

    target->open_calls++;
    target->beyond_staging |= !call.staging;
    operation->last_call = call;
    infer_action(target, &call);
    if (is_copy(call.kind))
        open_copy(target, thread, phase);
}

/* An ioctl that only a later version has a name for stays raw. */
static enum call_kind ioctl_kind(enum call_kind kind)
{
    return call_kind_is_known(kind) ? kind : CALL_IOCTL;
}

static struct call begun_ioctl(const struct event_ioctl_begin *begin)
{
    enum call_kind kind = ioctl_kind(begin->call);
    return (struct call){.kind = kind,
                         .subject = kind == CALL_IOCTL ? begin->request : begin->subject};
}

static void end_call(struct target_side *target, struct thread *thread, struct call end)
{
    /* If its begin was lost, it took no time that we know of, but its bytes and its error count. */
    if (!thread->busy || thread->call.kind != end.kind)
        open_call(target, thread, (struct call){.kind = end.kind});

    thread->call.finished = true;
    thread->call.error = end.error;
    thread->call.status = end.status;
    thread->call.driver_series = target->driver_series;
    if (end.bytes)
        thread->call.bytes = end.bytes;
    close_call(target, thread);
}

static struct call ended_ioctl(const struct event_ioctl_end *end)
{
    return (struct call){.kind = ioctl_kind(end->call),
                         .error = end->error,
                         .status = end->decoded ? end->status : 0,
                         .bytes = end->decoded ? end->bytes : 0};
}

/* In a full trace, runs lie among single copies. No time counts for both. */
static void count_run(struct target_side *target, struct phase *phase, struct event_copy_run run,
                      const struct thread *thread)
{
    const struct call *call = &thread->call;
    if (target->open_copies)
        run.covered_ns = run.between_ns = 0;
    else if (target->last_copy_ns && target->last_copy_was_alone)
        run.between_ns += MAX(call->start_ns - target->last_copy_ns, 0);
    target->last_copy_ns = MAX(target->last_copy_ns, call->start_ns + call->duration_ns);
    target->last_copy_was_alone = false;
    totals_add_run(phase, totals_for(target, thread), &run, target->now_ns - phase->start_ns);
    count_bytes(target, phase, call);
}

/* A run's event follows its copies. The run is shown on the event's thread, after its last call. */
static void take_run(struct target_side *target, struct thread *thread,
                     const struct event_copy_run *run)
{
    if (!is_copy(run->call))
        return;
    if (thread->busy)
        close_call(target, thread);

    struct operation *operation = target->operation;
    struct phase *phase = target_side_phase(target, PHASE_COPY);
    int64_t earliest_ns = MAX(MAX(phase->start_ns, operation->last_call.start_ns),
                              thread->call.start_ns + thread->call.duration_ns);
    int64_t began_ns = MIN(run->began_ns, (uint64_t)(target->now_ns - earliest_ns));
    thread->phase = operation->phases->len - 1;
    thread->call = (struct call){.kind = run->call,
                                 .tid = thread->tid,
                                 .start_ns = target->now_ns - began_ns,
                                 .duration_ns = began_ns - MIN(run->ended_ns, (uint64_t)began_ns),
                                 .bytes = run->bytes,
                                 .copies = MAX(run->copies, 1),
                                 .finished = true};
    keep_call(target, thread);
    operation->last_call = thread->call;
    operation->summary |= !target->begun;
    target->beyond_staging = true;
    target->buffers_copied |= run->buffers;
    infer_action(target, &thread->call);
    count_run(target, phase, *run, thread);
}

void calls_take(struct target_side *target, const struct event *event)
{
    if (target->ended)
        return;

    struct thread *thread = find_thread(target, event->origin.tid);
    switch (event->id) {
    case EVENT_IOCTL_BEGIN:
        open_call(target, thread, begun_ioctl(&event->ioctl_begin));
        break;
    case EVENT_IOCTL_END:
        end_call(target, thread, ended_ioctl(&event->ioctl_end));
        break;
    case EVENT_MAPPING_BEGIN:
        open_call(target, thread,
                  (struct call){.kind = event->mapping_begin.call,
                                .bytes = event->mapping_begin.bytes,
                                .staging = event->mapping_begin.staging});
        break;
    case EVENT_MAPPING_END:
        end_call(target, thread,
                 (struct call){.kind = event->mapping_end.call, .error = event->mapping_end.error});
        break;
    case EVENT_FILE_BEGIN:
        open_call(target, thread,
                  (struct call){.kind = event->file_begin.call,
                                .path = event->file_begin.call == CALL_OPEN ? event->file_begin.path
                                                                            : NULL});
        break;
    case EVENT_FILE_END:
        end_call(target, thread,
                 (struct call){.kind = event->file_end.call, .error = event->file_end.error});
        break;
    case EVENT_COPY_BEGIN:
        target->buffers_copied |= UINT64_C(1) << event->copy_begin.buffer % 64;
        open_call(target, thread, (struct call){.kind = event->copy_begin.call});
        break;
    case EVENT_COPY_END:
        end_call(target, thread,
                 (struct call){.kind = event->copy_end.call, .bytes = event->copy_end.bytes});
        break;
    case EVENT_COPY_RUN:
        take_run(target, thread, &event->copy_run);
        break;
    default:
        break;
    }
}

struct call_total *calls_total_for_frame(struct target_side *target, const struct event *frame)
{
    if (target->ended)
        return NULL;
    const struct thread *thread = find_thread(target, frame->origin.tid);
    if (thread->call.kind != ioctl_kind(frame->stack_frame.call))
        return NULL;
    struct call_total *total =
        totals_find(totals_for(target, thread), thread->call.kind, thread->call.subject);
    if (total && !total->stack)
        total->stack_start_ns = thread->call.start_ns;
    return total;
}

void calls_finish(struct target_side *target)
{
    struct pending_calls *pending = target->pending;
    if (!pending)
        return;
    for (unsigned i = 0; i < pending->threads->len; i++) {
        struct thread *thread = &g_array_index(pending->threads, struct thread, i);
        if (thread->busy)
            close_call(target, thread);
    }

    struct operation *operation = target->operation;
    for (unsigned i = 0; i < pending->totals->len; i++) {
        GArray *totals = pending->totals->pdata[i];
        totals_sort(totals);
        spill_move(target->spill, &g_array_index(operation->phases, struct phase, i).totals, totals,
                   totals->len);
    }
    spill_move(target->spill, &operation->slowest_calls, pending->slowest, pending->slowest->len);
    if (pending->calls)
        spill_ended_calls(target);
    g_clear_pointer(&target->pending, pending_free);

    operation->staging_bytes = MAX(target->mapped.bytes, target->unmapped.bytes);
    operation->staging_buffers = MAX(MAX(target->mapped.buffers, target->unmapped.buffers),
                                     (uint32_t)__builtin_popcountll(target->buffers_copied));
}
