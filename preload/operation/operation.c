#include "preload/operation/operation.h"

#include <poll.h>

#include "common/clock.h"
#include "common/cuda_checkpoint.h"
#include "common/host.h"
#include "common/warn.h"
#include "preload/boost/boost.h"
#include "preload/ioctl/device.h"
#include "preload/operation/call.h"
#include "preload/operation/caller.h"
#include "preload/operation/copy_runs.h"
#include "preload/operation/driver.h"
#include "preload/operation/gpus.h"
#include "preload/operation/host_state.h"
#include "preload/operation/late_threads.h"
#include "preload/operation/phases.h"
#include "preload/operation/staging.h"
#include "preload/operation/stops.h"
#include "preload/operation/thread_end.h"
#include "preload/store/spent.h"
#include "preload/store/store.h"
#include "preload/unwind/stacks.h"
#include "tracepoints/identity.h"
#include "tracepoints/naming.h"
#include "tracepoints/sink.h"

#define SLOW_CALL_NS (500 * NS_PER_US)

static atomic_bool is_active;
static atomic_bool is_traced;
static bool is_refused;
static bool had_buffers; /* in the store, when the operation began */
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
    gpus_emit_all(origin);
    stacks_forget_kinds();
    ioctl_device_forget_all(); /* we see only libcuda's own closing */

    struct event_operation_begin begin = {
        .action = request->action,
        .toggle = request->toggle,
        .timeout_ms = request->timeout_ms,
        .state = request->state,
        .channel = request->channel,
        .summary = copy_runs_are_wanted(),
    };
    sink_emit_from(origin, DEPTH_OPERATION,
                   (struct event){.id = EVENT_OPERATION_BEGIN, .operation_begin = begin});
    phases_begin(origin, request);
}

static bool has_no_reader(int pipe_fd)
{
    struct pollfd end = {.fd = pipe_fd};
    return poll(&end, 1, 0) == 1 && (end.revents & POLLERR);
}

static void trace_end(const struct reply *reply, int reply_fd)
{
    int64_t throttled_ns = throttled_before_ns < 0 ? -1 : cgroup_cpu(0).throttled_ns;
    phases_end();
    struct event_operation_end end = {
        .action = action,
        .result = reply->result,
        .state = reply->state,
        .bytes = staging_bytes_copied(),
        .throttled_ns = throttled_ns < 0 ? -1 : throttled_ns - throttled_before_ns,
        .caller_left = has_no_reader(reply_fd),
    };
    sink_emit_from(origin, DEPTH_OPERATION,
                   (struct event){.id = EVENT_OPERATION_END, .operation_end = end});
    sink_close();
}

static void emit_store(const struct event_store *outcome)
{
    if (is_traced)
        sink_emit_from(origin, DEPTH_INSTANT, (struct event){.id = EVENT_STORE, .store = *outcome});
}

/* Our own work, before the driver's and after it, is traced as calls too. */
static bool open_store(void)
{
    struct call call = file_call_begin(CALL_STORE_OPEN, -1, NULL);
    if (stops_are_ruled_out())
        store_rule_out_images();
    bool is_ready = store_prepare_restore();
    file_call_end(&call, 0);
    return is_ready;
}

static void end_boost(void)
{
    if (store_has_buffers()) {
        struct call call = file_call_begin(CALL_STORE_CLOSE, -1, NULL);
        store_close_all();
        file_call_end(&call, 0);
    }
    struct event summary = {.id = EVENT_BOOST};
    struct call call = file_call_begin(CALL_BOOST_END, -1, NULL);
    boost_end(&summary.boost);
    file_call_end(&call, 0);
    if (is_traced)
        sink_emit_from(origin, DEPTH_INSTANT, summary);
}

/* A process that was restored and never unlocked still has the files of its last checkpoint. */
static void clear_last_checkpoint(void)
{
    spent_remove_names();
    spent_free();
}

static void follow_store_files(const struct reply *reply)
{
    if (!store_has_buffers())
        stops_end_watch();
    else if (!had_buffers)
        stops_begin_watch();
    if (reply->state == CUDA_STATE_RUNNING)
        spent_remove_names();
}

bool operation_begin(const struct request *request)
{
    if (is_active)
        return true;
    stops_pause();
    had_buffers = store_has_buffers();
    warn_of_earlier_problem();
    action = request->action;
    staging_start_counting();
    copy_runs_reset();
    is_traced = sink_open(driver_version(), &origin);
    if (is_traced)
        trace_begin(request);
    is_own_thread = true;
    thread_end_watch();
    store_listen(emit_store);
    if (action == ACTION_CHECKPOINT) {
        clear_last_checkpoint();
        late_threads_hold();
    }
    if (moves_memory() && boost_is_wanted())
        boost_begin(driver_version(), gpu_location().node);
    is_refused = action == ACTION_RESTORE && had_buffers && !open_store();
    is_active = true;
    return !is_refused;
}

struct reply operation_end(struct reply reply, int reply_fd)
{
    if (!is_own_thread)
        return reply;
    is_active = false;
    copy_runs_flush();
    if (action == ACTION_CHECKPOINT && reply.result == 0)
        gpus_forget();
    if (moves_memory() && boost_is_wanted())
        end_boost();
    is_own_thread = false;

    if (is_refused)
        reply.result = CUDA_RESULT_FILE_NOT_FOUND;
    else if (action == ACTION_CHECKPOINT && reply.result == 0 && store_has_lost_bytes())
        reply.result = CUDA_RESULT_OPERATING_SYSTEM;

    follow_store_files(&reply);
    if (reply.state == CUDA_STATE_RUNNING)
        late_threads_release();
    if (atomic_exchange(&is_traced, false))
        trace_end(&reply, reply_fd);
    stops_go_on();
    return reply;
}

void operation_abandon(void)
{
    if (!is_own_thread)
        return;
    is_active = is_own_thread = false;
    if (action == ACTION_CHECKPOINT) /* the store must not finish the files of half of one */
        boost_disown(NULL, SIZE_MAX);
    if (moves_memory())
        boost_end(&(struct event_boost){0});
    if (atomic_exchange(&is_traced, false))
        sink_close();
}

void operation_forget_parent(void)
{
    is_active = false;
    is_traced = false;
    gpus_forget();
    late_threads_release();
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
    if (!is_traced || duration_ns < SLOW_CALL_NS || copy_runs_are_wanted() ||
        !stacks_is_new_kind(call, subject))
        return;
    int64_t start_ns = monotonic_ns();
    stacks_emit(origin_of_thread(), call, subject);
    phases_charge_tracer(monotonic_ns() - start_ns);
}

void operation_note_gpu(const struct gpu_uuid *uuid)
{
    if (!gpus_add(uuid))
        return;
    if (!is_active)
        naming_read_rank(); /* the host is making a context, so a worker has set itself up */
    else if (is_traced)
        gpus_emit(origin_of_thread(), uuid);
}
