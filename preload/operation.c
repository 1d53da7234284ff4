#include "preload/operation.h"

#include "common/clock.h"
#include "common/host.h"
#include "common/warn.h"
#include "preload/boost/boost.h"
#include "preload/caller.h"
#include "preload/driver.h"
#include "preload/gpu_location.h"
#include "preload/host_state.h"
#include "preload/ioctl/device.h"
#include "preload/phases.h"
#include "preload/stacks.h"
#include "preload/staging.h"
#include "tracepoints/identity.h"
#include "tracepoints/sink.h"

#define SLOW_CALL_NS (500 * NS_PER_US)

static atomic_bool is_active;
static atomic_bool is_traced;
static _Atomic enum action action;
static struct event_origin origin;
static int64_t throttled_before_ns;
static _Thread_local bool is_own_thread;

static bool moves_memory(void)
{
    return action == ACTION_CHECKPOINT || action == ACTION_RESTORE;
}

static void trace_begin(const struct request *request)
{
    throttled_before_ns = -1;
    if (moves_memory()) {
        struct cgroup_cpu cpu = cgroup_cpu(0);
        throttled_before_ns = cpu.throttled_ns;
        sink_emit_from(origin, DEPTH_INSTANT,
                       (struct event){.id = EVENT_HOST_STATE, .host_state = host_state_read(&cpu)});
    }
    stacks_forget_kinds();
    ioctl_device_forget_all(); /* we see only libcuda's own closing */

    struct event_operation_begin begin = {
        .action = request->action,
        .toggle = request->toggle,
        .timeout_ms = request->timeout_ms,
        .state = request->state,
        .channel = request->channel,
    };
    sink_emit_from(origin, DEPTH_OPERATION,
                   (struct event){.id = EVENT_OPERATION_BEGIN, .operation_begin = begin});
    phases_begin(origin, request);
}

static void trace_end(const struct reply *reply)
{
    int64_t throttled_ns = throttled_before_ns < 0 ? -1 : cgroup_cpu(0).throttled_ns;
    phases_end();
    struct event_operation_end end = {
        .action = action,
        .result = reply->result,
        .state = reply->state,
        .bytes = staging_bytes_copied(),
        .throttled_ns = throttled_ns < 0 ? -1 : throttled_ns - throttled_before_ns,
    };
    sink_emit_from(origin, DEPTH_OPERATION,
                   (struct event){.id = EVENT_OPERATION_END, .operation_end = end});
    sink_close();
}

void operation_begin(const struct request *request)
{
    if (is_active)
        return;
    warn_of_earlier_problem();
    action = request->action;
    staging_start_counting();
    is_traced = sink_open(driver_version(), &origin);
    if (is_traced)
        trace_begin(request);
    if (moves_memory() && boost_is_wanted())
        boost_begin(driver_version(), gpu_location().node);
    is_own_thread = true;
    is_active = true;
}

void operation_end(const struct reply *reply)
{
    if (!is_own_thread)
        return;
    is_active = false;
    is_own_thread = false;

    struct event boost = {.id = EVENT_BOOST};
    if (moves_memory() && boost_end(&boost.boost) && is_traced)
        sink_emit_from(origin, DEPTH_INSTANT, boost);
    if (atomic_exchange(&is_traced, false))
        trace_end(reply);
}

void operation_forget_parent(void)
{
    is_active = false;
    is_traced = false;
    phases_forget_parent();
    boost_forget_parent();
}

bool operation_involves_thread(void)
{
    return atomic_load_explicit(&is_active, memory_order_acquire) && !caller_is_waiting();
}

bool operation_is_on_this_thread(void)
{
    return is_own_thread;
}

enum action operation_action(void)
{
    return action;
}

static struct event_origin origin_of_thread(void)
{
    struct event_origin here = origin;
    here.tid = is_own_thread ? origin.tid : current_tid();
    return here;
}

void operation_emit_call(struct event event)
{
    if (!is_traced)
        return;
    int64_t start_ns = monotonic_ns();
    sink_emit_from(origin_of_thread(), DEPTH_CALL, event);
    phases_charge_tracer(monotonic_ns() - start_ns);
}

void operation_note_call(enum call_kind call, uint32_t subject, int64_t duration_ns)
{
    if (!is_traced || duration_ns < SLOW_CALL_NS || !stacks_is_new_kind(call, subject))
        return;
    int64_t start_ns = monotonic_ns();
    stacks_emit(origin_of_thread(), call, subject);
    phases_charge_tracer(monotonic_ns() - start_ns);
}
