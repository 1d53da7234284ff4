#include "preload/operation/copy_runs.h"

#include <stdatomic.h>
#include <sys/param.h>

#include "common/clock.h"
#include "common/setting.h"
#include "preload/operation/operation.h"

/*
 * A hang or a kill loses the open run. So a run is at most as large as what the trace already
 * shows, and from 256 MiB on at most an eighth of that. A copy of 32 GiB has about 70 runs.
 */
#define PLAIN_RUN_BYTES (32 * MIB)
#define RUN_SHARE 8
#define LONGEST_RUN_NS NS_PER_S

/* `activity` is one word: the time of its last change, and below it the copies under way. */
#define COUNT_BITS 12
#define UNDER_WAY(word) ((word) & ((1 << COUNT_BITS) - 1))
#define CHANGED_NS(word) ((int64_t)((word) >> COUNT_BITS))

static bool is_wanted;
static int64_t base_ns; /* the times here count from it, and none is 0 */
static _Atomic uint64_t activity;
static _Atomic uint64_t emitted_bytes;

static atomic_uint phase_number = 1;
static atomic_uint phase_threads;
static _Thread_local unsigned counted_in_phase;

static struct {
    _Atomic enum call_kind kind;
    atomic_uint copies;
    _Atomic int64_t first_ns, longest_ns;
    _Atomic uint64_t bytes, buffers, copy_ns, covered_ns, between_ns;
} run;

void copy_runs_configure(void)
{
    char value[16];
    is_wanted = setting_is("CKSCOPE_DETAIL", "summary");
    if (!is_wanted && !setting_is("CKSCOPE_DETAIL", "full") &&
        setting_text("CKSCOPE_DETAIL", value, sizeof value))
        setting_ignore("CKSCOPE_DETAIL", "set it to summary or full");
}

bool copy_runs_are_wanted(void)
{
    return is_wanted;
}

static int64_t now_ns(void)
{
    return monotonic_ns() - base_ns;
}

/* A copy that ends meanwhile may be split between this run and the next, but it is not lost. */
static struct event_copy_run take_run(void)
{
    unsigned copies = atomic_exchange(&run.copies, 0);
    int64_t first_ns = atomic_exchange(&run.first_ns, 0);
    uint64_t word = activity;
    int64_t now = now_ns();
    return (struct event_copy_run){
        .call = run.kind,
        .copies = copies,
        .bytes = atomic_exchange(&run.bytes, 0),
        .buffers = atomic_exchange(&run.buffers, 0),
        .threads = phase_threads,
        .began_ns = first_ns ? now - first_ns : 0,
        .ended_ns = word && !UNDER_WAY(word) ? now - CHANGED_NS(word) : 0,
        .copy_ns = atomic_exchange(&run.copy_ns, 0),
        .longest_ns = atomic_exchange(&run.longest_ns, 0),
        .covered_ns = atomic_exchange(&run.covered_ns, 0),
        .between_ns = atomic_exchange(&run.between_ns, 0),
    };
}

void copy_runs_reset(void)
{
    take_run(); /* of an operation that was abandoned */
    base_ns = monotonic_ns() - 1;
    activity = emitted_bytes = 0;
    copy_runs_end_phase();
}

void copy_runs_flush(void)
{
    if (!run.copies)
        return;
    struct event event = {.id = EVENT_COPY_RUN, .copy_run = take_run()};
    emitted_bytes += event.copy_run.bytes;
    operation_emit_call(event);
}

static void forget_pause(void)
{
    uint64_t word = activity;
    if (!UNDER_WAY(word))
        atomic_compare_exchange_strong(&activity, &word, 0);
}

void copy_runs_interrupt(void)
{
    if (!activity)
        return;
    copy_runs_flush();
    forget_pause();
    emitted_bytes = 0;
}

void copy_runs_end_phase(void)
{
    copy_runs_flush();
    phase_number++;
    phase_threads = 0;
    forget_pause();
}

/* Starts or ends a copy, and books the time since the last change as copying or as a pause. */
static int64_t change_activity(int step)
{
    int64_t now = now_ns();
    uint64_t before = activity, after;
    do {
        now = MAX(now, CHANGED_NS(before));
        after = (uint64_t)now << COUNT_BITS | UNDER_WAY(before + step);
    } while (!atomic_compare_exchange_weak(&activity, &before, after));

    if (UNDER_WAY(before))
        run.covered_ns += now - CHANGED_NS(before);
    else if (before)
        run.between_ns += now - CHANGED_NS(before);
    return now;
}

int64_t copy_runs_begin_copy(enum call_kind kind)
{
    if (run.kind != kind) {
        copy_runs_flush();
        run.kind = kind;
    }
    if (counted_in_phase != phase_number) {
        counted_in_phase = phase_number;
        phase_threads++;
    }
    return change_activity(+1);
}

static void raise_to(_Atomic int64_t *most, int64_t value)
{
    for (int64_t held = *most; held < value && !atomic_compare_exchange_weak(most, &held, value);)
        continue;
}

static bool is_full(int64_t now)
{
    uint64_t shown = emitted_bytes;
    return run.bytes >= MIN(shown, MAX(PLAIN_RUN_BYTES, shown / RUN_SHARE)) ||
           now - run.first_ns >= LONGEST_RUN_NS;
}

void copy_runs_end_copy(int64_t start_ns, struct staging_place place, size_t bytes)
{
    int64_t end_ns = change_activity(-1);
    atomic_compare_exchange_strong(&run.first_ns, &(int64_t){0}, start_ns);
    raise_to(&run.longest_ns, end_ns - start_ns);
    run.copy_ns += end_ns - start_ns;
    run.buffers |= UINT64_C(1) << place.buffer % 64;
    run.bytes += bytes;
    run.copies++; /* last, since a flush looks at nothing else */
    if (is_full(end_ns))
        copy_runs_flush();
}
