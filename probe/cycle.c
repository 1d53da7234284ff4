#include "probe/cycle.h"

#include "common/clock.h"
#include "common/setting.h"
#include "control/driver/driver.h"
#include "control/server/store_files.h"
#include "probe/journal.h"

struct rank_cycle {
    struct event_probe_run run;
    struct timing timing;
    GThread *thread;
};

static enum cuda_result call_driver(enum action action, pid_t pid)
{
    switch (action) {
    case ACTION_LOCK:
        return driver.cuCheckpointProcessLock(pid, &(struct cuda_lock_args){0});
    case ACTION_CHECKPOINT:
        return driver.cuCheckpointProcessCheckpoint(pid, &(struct cuda_checkpoint_args){0});
    case ACTION_RESTORE:
        return driver.cuCheckpointProcessRestore(pid, &(struct cuda_restore_args){0});
    default:
        return driver.cuCheckpointProcessUnlock(pid, &(struct cuda_unlock_args){0});
    }
}

static void *operate(void *argument)
{
    struct rank_cycle *cycle = argument;
    cycle->timing.start_ns = monotonic_ns();
    cycle->timing.result = call_driver(cycle->timing.action, cycle->run.target_pid);
    cycle->timing.duration_ns = monotonic_ns() - cycle->timing.start_ns;
    return NULL;
}

static bool operate_at_once(struct rank_cycle *cycles, uint32_t count, enum action action,
                            GError **error)
{
    for (uint32_t i = 0; i < count; i++)
        cycles[i].timing.action = action;
    for (uint32_t i = 1; i < count; i++)
        cycles[i].thread = g_thread_new("rank", operate, &cycles[i]);
    operate(&cycles[0]);
    for (uint32_t i = 1; i < count; i++)
        g_thread_join(cycles[i].thread);

    bool succeeded = true;
    for (struct rank_cycle *cycle = cycles; cycle < cycles + count; cycle++) {
        journal_operation(&cycle->run, &cycle->timing);
        g_autofree char *what =
            g_strdup_printf("the %s of pid %d", action_name(action), cycle->run.target_pid);
        succeeded = succeeded && driver_check(cycle->timing.result, what, error);
    }
    return succeeded;
}

static bool increment(struct rank *rank, uint32_t times, GError **error)
{
    for (uint32_t i = 0; i < times; i++)
        if (!rank_increment(rank, error))
            return false;
    return true;
}

/* Nobody needs the store's files after the cycle, unless the next one rewrites them. */
static bool run_all_actions(struct rank_cycle *cycles, uint32_t count, bool is_last, GError **error)
{
    g_autoptr(GPtrArray) stored = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    bool removes =
        g_getenv("CKSCOPE_STORE") && (is_last || !setting_is_on("CKSCOPE_STORE_REUSE", false));
    bool succeeded = true;
    for (enum action action = ACTION_LOCK; succeeded && action <= ACTION_UNLOCK; action++) {
        succeeded = operate_at_once(cycles, count, action, error);
        for (uint32_t i = 0; removes && action == ACTION_CHECKPOINT && i < count; i++)
            g_ptr_array_add(stored, store_files_of(cycles[i].run.target_pid));
    }
    for (guint i = 0; i < stored->len; i++)
        store_files_remove(stored->pdata[i], false);
    return succeeded;
}

bool cycle_run(struct rank *ranks, uint32_t count, const struct shape *shape, uint32_t repeat,
               bool is_last, GError **error)
{
    struct rank_cycle cycles[MAX_RANKS] = {0};
    for (uint32_t i = 0; i < count; i++) {
        cycles[i].run = (struct event_probe_run){
            .target_pid = ranks[i].pid,
            .size = shape->size,
            .allocations = shape->allocations,
            .increments = shape->increments,
            .repeat = repeat,
            .rank = i,
            .ranks = count,
        };
        journal_cycle_begin(&cycles[i].run);
        if (!increment(&ranks[i], shape->increments, error))
            return false;
    }

    if (!run_all_actions(cycles, count, is_last, error))
        return false;

    for (uint32_t i = 0; i < count; i++) {
        if (!rank_increment(&ranks[i], error) || !rank_verify(&ranks[i], error)) {
            g_prefix_error(error, "after cycle %u, ", repeat + 1);
            return false;
        }
        journal_verified(&cycles[i].run, ranks[i].count);
    }
    return true;
}
