#include "preload/operation/phases.h"

#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/time.h>

#include "common/units.h"
#include "preload/operation/copy_runs.h"
#include "tracepoints/identity.h"
#include "tracepoints/sink.h"

#define NO_PHASE (-1)

struct usage {
    int32_t tid;
    struct rusage thread;
    struct rusage process;
};

static atomic_int current = NO_PHASE;
static _Atomic uint64_t bytes_of[PHASE_KINDS];
static _Atomic uint64_t tracer_ns;
static atomic_bool has_copied;

/* A thread that finds this set skips its change of phase: the holder is making a similar change. */
static atomic_flag is_changing = ATOMIC_FLAG_INIT;
static struct event_origin origin;
static enum action action;
static struct usage at_start;

static struct usage usage_now(void)
{
    struct usage usage = {.tid = current_tid()};
    getrusage(RUSAGE_THREAD, &usage.thread);
    getrusage(RUSAGE_SELF, &usage.process);
    return usage;
}

static uint64_t ns_between(struct timeval from, struct timeval to)
{
    int64_t ns = (to.tv_sec - from.tv_sec) * NS_PER_S + (to.tv_usec - from.tv_usec) * NS_PER_US;
    return ns > 0 ? ns : 0;
}

static void emit_end(enum phase_kind kind, const struct usage *now)
{
    /* A thread can read only its own usage. */
    bool whole_process = now->tid != at_start.tid;
    const struct rusage *from = whole_process ? &at_start.process : &at_start.thread;
    const struct rusage *to = whole_process ? &now->process : &now->thread;
    struct event_phase_end end = {
        .phase = kind,
        .bytes = atomic_exchange(&bytes_of[kind], 0),
        .user_ns = ns_between(from->ru_utime, to->ru_utime),
        .system_ns = ns_between(from->ru_stime, to->ru_stime),
        .minor_faults = to->ru_minflt - from->ru_minflt,
        .major_faults = to->ru_majflt - from->ru_majflt,
        .voluntary_switches = to->ru_nvcsw - from->ru_nvcsw,
        .involuntary_switches = to->ru_nivcsw - from->ru_nivcsw,
        .whole_process = whole_process,
        .tracer_ns = atomic_exchange(&tracer_ns, 0),
        /* A process has used CPU time and faulted by now, so 0 means that it is not counted. */
        .cpu_unknown = !timerisset(&now->process.ru_utime) && !timerisset(&now->process.ru_stime),
        .faults_unknown = now->process.ru_minflt == 0,
    };
    sink_emit(&(struct event){.id = EVENT_PHASE_END, .origin = origin, .phase_end = end});
}

static void change(int from, int to)
{
    if (from == to || atomic_flag_test_and_set(&is_changing))
        return;
    if (atomic_compare_exchange_strong(&current, &from, to)) {
        if (from == PHASE_COPY)
            copy_runs_end_phase();
        struct usage now = usage_now();
        if (from != NO_PHASE)
            emit_end(from, &now);
        at_start = now;
        if (to != NO_PHASE)
            sink_emit(
                &(struct event){.id = EVENT_PHASE_BEGIN, .origin = origin, .phase_begin = {to}});
    }
    atomic_flag_clear(&is_changing);
}

void phases_begin(struct event_origin operation, const struct request *request)
{
    origin = operation;
    origin.depth = DEPTH_PHASE;
    action = request->action;
    has_copied = false;
    tracer_ns = 0;
    for (int kind = 0; kind < PHASE_KINDS; kind++)
        bytes_of[kind] = 0;

    bool locks = action == ACTION_LOCK || (request->toggle && action == ACTION_CHECKPOINT);
    change(NO_PHASE, locks ? PHASE_DRAIN : PHASE_SETUP);
}

void phases_end(void)
{
    change(current, NO_PHASE);
    current = NO_PHASE;
}

void phases_forget_parent(void)
{
    current = NO_PHASE;
    atomic_flag_clear(&is_changing);
}

void phases_enter(enum phase_kind kind)
{
    int from = current;
    if (from == NO_PHASE)
        return;
    if (kind == PHASE_COPY && !has_copied)
        has_copied = true;
    change(from, kind);
}

void phases_count_bytes(enum phase_kind kind, uint64_t bytes)
{
    bytes_of[kind] += bytes;
}

void phases_leave(enum phase_kind kind)
{
    bool is_before_copy = kind == PHASE_ALLOCATE || !has_copied;
    change(kind, is_before_copy                ? PHASE_SETUP
                 : action == ACTION_CHECKPOINT ? PHASE_TEARDOWN
                                               : PHASE_REBUILD);
}

void phases_saw_device_call(void)
{
    if (current == PHASE_DRAIN && action != ACTION_LOCK)
        phases_leave(PHASE_DRAIN);
    else if (current == PHASE_COPY && at_start.tid == origin.tid)
        phases_leave(PHASE_COPY);
}

void phases_charge_tracer(int64_t ns)
{
    tracer_ns += ns;
}
