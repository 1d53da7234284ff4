#include "analysis/figures/waits.h"

#include "common/units.h"

/* The driver's DMA reaches some 85% of a pinned copy's rate, and less of the nominal one. */
#define LINK_BOUND_SHARE 0.7
#define WAIT_BOUND_SHARE 0.3

/* A copy of pages that are present takes a few dozen faults in all. */
#define MANY_FAULTS 128
#define FAULTED_SHARE 0.1

#define PREEMPTIONS_PER_SLEEP 4
#define TIME_SLICE_NS (10 * NS_PER_MS)

int64_t store_disk_wait_ns(const struct operation *operation, const struct event_store *store)
{
    if (!store || !store_is_on_disk(store))
        return 0;
    /* Closing a checkpoint's file waits for the last writes and the sync. */
    double close_ns = operation->action == ACTION_CHECKPOINT ? store->close_ns : 0;
    return MIN(whole(store->wait_ns + close_ns), operation->duration_ns);
}

int64_t operation_disk_wait_ns(const struct operation *operation)
{
    return store_disk_wait_ns(operation, operation->store);
}

int64_t operation_fetch_wait_ns(const struct operation *operation)
{
    const struct event_store *store = operation->store;
    return store && store->access == STORE_ARRIVING ? whole(store->wait_ns) : 0;
}

int64_t operation_page_wait_ns(const struct operation *operation)
{
    const struct event_store *store = operation->store;
    if (store && store_is_on_tmpfs(store))
        return whole(store->wait_ns);
    return operation->boost ? whole(operation->boost->fault_wait_ns) : 0;
}

static double off_cpu_ns(const struct phase_sum *phase)
{
    double ns = (double)phase->duration_ns - phase->user_ns - phase->system_ns;
    return phase->cpu_unknown ? 0 : MAX(ns, 0);
}

/*
 * The kernel counts sleeps and preemptions, and times neither. Where there were both, time off the
 * CPU counts only if most switches were preemptions: a time slice for each at most, and never the
 * waits between copies.
 */
int64_t phase_preempted_ns(const struct phase_sum *phase)
{
    if (!phase->preemptions || phase->preemptions / PREEMPTIONS_PER_SLEEP < phase->sleeps)
        return 0;
    if (!phase->sleeps)
        return whole(off_cpu_ns(phase));
    double ns = off_cpu_ns(phase) - phase->between_copies_ns;
    return whole(CLAMP(ns, 0, (double)phase->preemptions * TIME_SLICE_NS));
}

/* Boost's threads also wait for one another in the kernel, so more faults are asked of them. */
static bool copy_faulted(const struct operation *operation, const struct phase_sum *copy)
{
    if (operation_mode(operation) == MODE_STOCK)
        return copy->faults_unknown || copy->major_faults || copy->faults >= MANY_FAULTS;
    if (operation->store || operation->custom_storage || operation->action != ACTION_RESTORE)
        return false;
    double faults = (double)copy->faults * operation->boost->threads;
    return copy->major_faults || share_of(faults * SMALL_PAGE, operation->bytes) >= FAULTED_SHARE;
}

/* Only a fault takes a memcpy into the kernel, or puts it to sleep. */
int64_t operation_copy_fault_ns(const struct operation *operation)
{
    struct phase_sum copy = phase_sum(operation, PHASE_COPY);
    if (copy.cpu_unknown || !copy_faulted(operation, &copy))
        return 0;
    double asleep_ns = copy.sleeps ? off_cpu_ns(&copy) - phase_preempted_ns(&copy) : 0;
    double ns = copy.system_ns + asleep_ns - copy.between_copies_ns - copy.tracer_ns;
    ns = MIN(ns, copy.memcpy_ns);
    /* On a busy host, preemption stretches the copy and would hide its faults. */
    int64_t own_ns = copy.duration_ns - phase_preempted_ns(&copy);
    return share_of(ns, own_ns) >= WAIT_BOUND_SHARE ? whole(ns) : 0;
}

static int64_t drivers_own_ns(const struct operation *operation, enum phase_kind kind)
{
    struct phase_sum sum = phase_sum(operation, kind);
    return MAX(sum.duration_ns - sum.store_ns - sum.boost_ns, 0);
}

int64_t operation_fixed_ns(const struct operation *operation)
{
    return drivers_own_ns(operation, PHASE_SETUP) + drivers_own_ns(operation, PHASE_TEARDOWN) +
           drivers_own_ns(operation, PHASE_REBUILD);
}

bool fixed_cost_dominates(const struct operation *operation)
{
    return operation_copied(operation) &&
           operation_fixed_ns(operation) >= operation->duration_ns / 2;
}

enum copy_limit operation_copy_limit(const struct timeline *timeline,
                                     const struct operation *operation)
{
    if (operation->custom_storage)
        return COPY_LIMIT_CALLER;
    struct phase_sum copy = phase_sum(operation, PHASE_COPY);
    double rate = operation_link_rate(operation);
    if (share_of(operation_disk_wait_ns(operation), copy.duration_ns) >= WAIT_BOUND_SHARE)
        return COPY_LIMIT_DISK;
    if (share_of(operation_fetch_wait_ns(operation), copy.duration_ns) >= WAIT_BOUND_SHARE)
        return COPY_LIMIT_FETCH;
    if (share_of(rate, operation_link(timeline, operation).rate) >= LINK_BOUND_SHARE)
        return COPY_LIMIT_LINK;
    /* Boost shares a restore's faults among its threads, so that more CPUs still help. */
    if (share_of(operation_page_wait_ns(operation), copy.duration_ns) >= WAIT_BOUND_SHARE ||
        (operation_mode(operation) == MODE_STOCK && operation_copy_fault_ns(operation)))
        return COPY_LIMIT_PAGE_FAULTS;
    return copy.between_copies_ns > copy.memcpy_ns ? COPY_LIMIT_GPU : COPY_LIMIT_CPU;
}

const char *copy_limit_name(enum copy_limit limit)
{
    return (const char *[]){"link", "page_faults", "cpu", "gpu", "disk", "caller", "fetch"}[limit];
}
