#include "preload/workers/workers.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/host.h"
#include "common/sysfile.h"
#include "preload/workers/ranks.h"

/* The most threads that were measured. The last eight of them gained little. */
#define USEFUL_THREADS 16

static unsigned chosen_threads;
static pool_idle_task *worker_idle_task;
static cpu_set_t cpus;
static struct workers_limits limits;
static struct workers_peak most;

static atomic_flag is_adjusting = ATOMIC_FLAG_INIT;
static _Atomic int64_t next_adjustment_ns;
static atomic_uint size = 1;

/* "0-15,32-47" */
static void read_node_cpus(int node, cpu_set_t *set)
{
    char list[1024];
    sysfile_read(list, sizeof list, "/sys/devices/system/node/node%d/cpulist", node);
    CPU_ZERO(set);
    for (char *at = list; *at >= '0' && *at <= '9'; at += *at == ',') {
        long first = strtol(at, &at, 10);
        long last = *at == '-' ? strtol(at + 1, &at, 10) : first;
        for (long cpu = first; cpu <= last && cpu < CPU_SETSIZE; cpu++)
            CPU_SET(cpu, set);
    }
}

static void choose_cpus(int node)
{
    cpu_set_t near;
    if (sched_getaffinity(0, sizeof cpus, &cpus) != 0)
        CPU_ZERO(&cpus);
    read_node_cpus(node, &near);
    CPU_AND(&near, &near, &cpus);
    if (CPU_COUNT(&near) > 0)
        cpus = near;
}

static unsigned first_cpu(void)
{
    unsigned cpu = 0;
    while (cpu < CPU_SETSIZE && !CPU_ISSET(cpu, &cpus))
        cpu++;
    return cpu;
}

void workers_begin(unsigned threads, int node, pool_idle_task *idle_task)
{
    chosen_threads = threads;
    worker_idle_task = idle_task;
    choose_cpus(node);
    limits = (struct workers_limits){
        .cpus = CPU_COUNT(&cpus) ? CPU_COUNT(&cpus) : USEFUL_THREADS,
        .quota_milli = cgroup_cpu(0).quota_milli,
    };
    most = (struct workers_peak){.threads = 1, .ranks = 1};
    /* A quota belongs to a container, and the ranks of one container share its pid namespace. */
    ranks_join(first_cpu(), (uint32_t)host_pid_namespace());
    next_adjustment_ns = 0;
}

unsigned workers_fair_threads(const struct workers_limits *shared)
{
    int64_t threads = shared->cpus / shared->ranks_on_cpus;
    if (shared->quota_milli > 0 && shared->quota_milli / 1000 / shared->ranks_on_quota < threads)
        threads = shared->quota_milli / 1000 / shared->ranks_on_quota;
    return threads < 1 ? 1 : threads > USEFUL_THREADS ? USEFUL_THREADS : threads;
}

void workers_adjust(void)
{
    int64_t now_ns = monotonic_ns();
    if (now_ns < next_adjustment_ns || atomic_flag_test_and_set(&is_adjusting))
        return;
    next_adjustment_ns = now_ns + POOL_IDLE_NS;

    limits.ranks_on_cpus = ranks_sharing(RANKS_CPUS);
    limits.ranks_on_quota = ranks_sharing(RANKS_QUOTA);
    unsigned threads = chosen_threads ? chosen_threads : workers_fair_threads(&limits);
    size = 1 + pool_resize(threads - 1, worker_idle_task, CPU_COUNT(&cpus) ? &cpus : NULL);

    if (size > most.threads)
        most.threads = size;
    if (limits.ranks_on_cpus > most.ranks)
        most.ranks = limits.ranks_on_cpus;
    atomic_flag_clear(&is_adjusting);
}

unsigned workers_threads(void)
{
    return size;
}

/* The driver replies only when its own threads have done copying, so none is adjusting now. */
struct workers_peak workers_end(void)
{
    next_adjustment_ns = INT64_MAX;
    pool_stop();
    ranks_leave();
    size = 1;
    return most;
}

void workers_forget_parent(void)
{
    atomic_flag_clear(&is_adjusting);
    pool_forget_parent();
    ranks_leave();
}
