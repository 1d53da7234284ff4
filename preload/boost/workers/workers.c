#include "preload/boost/workers/workers.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/host.h"
#include "common/sysfile.h"
#include "preload/boost/workers/ranks.h"

/* The most that were measured; the last eight of them gained little. */
#define USEFUL_THREADS 16

static unsigned chosen_threads;
static pool_chore *worker_chore;
static cpu_set_t cpus;
static struct crew_limits limits;
static struct crew_record most;

static atomic_flag is_mustering = ATOMIC_FLAG_INIT;
static _Atomic int64_t next_muster_ns;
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

void crew_begin(unsigned threads, int node, pool_chore *chore)
{
    chosen_threads = threads;
    worker_chore = chore;
    choose_cpus(node);
    limits = (struct crew_limits){
        .cpus = CPU_COUNT(&cpus) ? CPU_COUNT(&cpus) : USEFUL_THREADS,
        .quota_milli = cgroup_cpu(0).quota_milli,
    };
    most = (struct crew_record){.threads = 1, .ranks = 1};
    /* A quota belongs to a container, and the ranks of one container share its pid namespace. */
    ranks_join(first_cpu(), (uint32_t)host_pid_namespace());
    next_muster_ns = 0;
}

unsigned crew_fair_size(const struct crew_limits *shared)
{
    int64_t threads = shared->cpus / shared->ranks_on_cpus;
    if (shared->quota_milli > 0 && shared->quota_milli / 1000 / shared->ranks_on_quota < threads)
        threads = shared->quota_milli / 1000 / shared->ranks_on_quota;
    return threads < 1 ? 1 : threads > USEFUL_THREADS ? USEFUL_THREADS : threads;
}

void crew_muster(void)
{
    int64_t now_ns = monotonic_ns();
    if (now_ns < next_muster_ns || atomic_flag_test_and_set(&is_mustering))
        return;
    next_muster_ns = now_ns + POOL_IDLE_NS;

    limits.ranks_on_cpus = ranks_sharing(RANKS_CPUS);
    limits.ranks_on_quota = ranks_sharing(RANKS_QUOTA);
    unsigned threads = chosen_threads ? chosen_threads : crew_fair_size(&limits);
    size = 1 + pool_resize(threads - 1, worker_chore, CPU_COUNT(&cpus) ? &cpus : NULL);

    if (size > most.threads)
        most.threads = size;
    if (limits.ranks_on_cpus > most.ranks)
        most.ranks = limits.ranks_on_cpus;
    atomic_flag_clear(&is_mustering);
}

unsigned crew_size(void)
{
    return size;
}

/* The driver replies only when its own threads have done copying, so none is mustering now. */
struct crew_record crew_end(void)
{
    next_muster_ns = INT64_MAX;
    pool_stop();
    ranks_leave();
    size = 1;
    return most;
}

void crew_forget_parent(void)
{
    atomic_flag_clear(&is_mustering);
    pool_forget_parent();
    ranks_leave();
}
