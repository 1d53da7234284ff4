/* What the host and the cgroup do to an operation. */
#include "analysis/findings/rule.h"

#define NEAR_LIMIT_SHARE 0.9
#define OFF_CPU_SHARE 0.25
#define LEAST_PREEMPTIONS 10
#define THROTTLED_SHARE 0.05
#define LEAST_THROTTLED_NS (10 * NS_PER_MS)

static void advise_on_memory(const struct subject *subject, struct finding *finding)
{
    const struct event_store *store = subject->operation->store;
    finding_advise(finding, "Beyond the limit the kernel swaps, or kills the server.");
    if (store && store->state == STORE_IN_MEMORY)
        finding_advise(finding, "Remove what kept the image out of the store%s.",
                       store_is_on_tmpfs(store) ? ", and have the store on a disk" : "");
    else if (store)
        finding_advise(finding, "A store on tmpfs counts against the limit until its files are "
                                "deleted: raise the limit, or have the store on a disk.");
    else if (subject->settings->boost && operation_mode(subject->operation) == MODE_STOCK)
        finding_advise(finding, "Allow it as much host memory as it holds on the GPU, on top of "
                                "its own: the store needs boost, which stayed out.");
    else
        finding_advise(
            finding,
            "Allow it as much host memory as it holds on the GPU, on top of its own, or send "
            "the image to a disk with CKSCOPE_STORE=DIR.%s",
            subject->settings->sparse ? ""
                                      : " With boost, CKSCOPE_BOOST_SPARSE=1 "
                                        "stores no chunks of zeros.");
}

static bool memory_limit(const struct subject *subject, struct finding *finding)
{
    if (!subject->images)
        return false;
    const struct event_host_state *host = subject->operation->host;
    struct images in_cgroup = subject->images->in_cgroup;
    struct images on_host = subject->images->on_host;
    int64_t used = MAX(host->memory_used, 0);
    double of_cgroup = share_of(in_cgroup.bytes + used, host->memory_limit);
    double of_host = share_of(on_host.bytes, host->memory_available);
    double share = MAX(of_cgroup, of_host);
    if (share < NEAR_LIMIT_SHARE)
        return false;

    struct images images = of_cgroup >= of_host ? in_cgroup : on_host;
    struct short_text others = format_text(", with %u more beside it,", images.count - 1);
    finding_say(finding, "The image of %s%s is %s the memory limit.",
                describe_process(subject->operation->target).text,
                images.count > 1 ? others.text : "", share > 1 ? "above" : "near");
    finding_cite(finding, "image_bytes", UNIT_BYTES, images.bytes);
    if (of_cgroup >= of_host) {
        finding_say(finding, "These %s and the %s already in use are %s of the cgroup's %s.",
                    format_bytes(whole(images.bytes)).text, format_bytes(used).text,
                    format_share(share).text, format_bytes(host->memory_limit).text);
        finding_cite(finding, "used_bytes", UNIT_BYTES, used);
        finding_cite(finding, "limit_bytes", UNIT_BYTES, host->memory_limit);
    } else {
        finding_say(finding, "These %s are %s of the %s available on the host.",
                    format_bytes(whole(images.bytes)).text, format_share(share).text,
                    format_bytes(host->memory_available).text);
        finding_cite(finding, "available_bytes", UNIT_BYTES, host->memory_available);
    }
    advise_on_memory(subject, finding);
    finding->weight = whole(images.bytes * share);
    return true;
}

static bool cpu_throttled(const struct subject *subject, struct finding *finding)
{
    const struct operation *operation = subject->operation;
    if (operation->throttled_ns < LEAST_THROTTLED_NS ||
        share_of(operation->throttled_ns, operation->duration_ns) < THROTTLED_SHARE)
        return false;
    finding_say(finding,
                "The cgroup of %s was throttled for %s, summed over its CPUs, during a "
                "%s of %s.",
                describe_process(operation->target).text,
                format_duration(operation->throttled_ns).text, action_name(operation->action),
                format_duration(operation->duration_ns).text);
    finding_cite(finding, "throttled_ns", UNIT_NS, operation->throttled_ns);
    finding_cite(finding, "duration_ns", UNIT_NS, operation->duration_ns);
    if (operation->host && operation->host->cpu_quota_milli > 0) {
        finding_say(finding, "Its quota is %s CPUs.",
                    format_number(operation->host->cpu_quota_milli / 1e3).text);
        finding_cite(finding, "quota_cpus", UNIT_NUMBER, operation->host->cpu_quota_milli / 1e3);
    }
    finding_advise(finding, "Raise the CPU limit (cpu.max), or quiet the cgroup's other threads: "
                            "a checkpoint is CPU work.");
    finding->weight = MIN(operation->throttled_ns, operation->duration_ns);
    return true;
}

/* Throttling also counts as preemption, and has a rule of its own. */
static bool cpu_contended(const struct subject *subject, struct finding *finding)
{
    const struct operation *operation = subject->operation;
    struct phase_sum allocate = phase_sum(operation, PHASE_ALLOCATE);
    struct phase_sum copy = phase_sum(operation, PHASE_COPY);
    double off_cpu_ns = (double)phase_preempted_ns(&allocate) + phase_preempted_ns(&copy) -
                        MAX(operation->throttled_ns, 0);
    uint64_t preemptions = allocate.preemptions + copy.preemptions;
    if (operation_mode(operation) != MODE_STOCK || preemptions < LEAST_PREEMPTIONS ||
        share_of(off_cpu_ns, operation->duration_ns) < OFF_CPU_SHARE)
        return false;
    finding_say(finding,
                "The driver's thread was preempted %s times, and off the CPU for %s of a %s of %s.",
                format_count(preemptions).text, format_duration(whole(off_cpu_ns)).text,
                action_name(operation->action), format_duration(operation->duration_ns).text);
    finding_advise(finding, "Give the server a CPU that nothing else keeps busy. Until then, the "
                            "other findings overstate the driver's cost.");
    finding_cite(finding, "off_cpu_ns", UNIT_NS, off_cpu_ns);
    finding_cite(finding, "preemptions", UNIT_NUMBER, preemptions);
    finding->weight = whole(off_cpu_ns);
    return true;
}

/* Boost places its pages and threads on the GPU's node, wherever the driver's thread runs. */
static bool remote_numa(const struct subject *subject, struct finding *finding)
{
    const struct operation *operation = subject->operation;
    const struct event_host_state *host = operation->host;
    if (!host || host->thread_node < 0 || host->gpu_node < 0 ||
        host->thread_node == host->gpu_node || operation_mode(operation) != MODE_STOCK)
        return false;
    finding_say(finding,
                "The driver's thread in %s ran on NUMA node %d, and the GPU is on node %d.",
                describe_process(operation->target).text, host->thread_node, host->gpu_node);
    finding->inference = "Every byte of the copy crosses between the nodes.";
    finding_advise(finding,
                   "Start the server on the GPU's node: `numactl --cpunodebind=%d --preferred=%d`.",
                   host->gpu_node, host->gpu_node);
    finding_cite(finding, "thread_node", UNIT_NUMBER, host->thread_node);
    finding_cite(finding, "gpu_node", UNIT_NUMBER, host->gpu_node);
    finding->weight = phase_sum(operation, PHASE_COPY).duration_ns;
    return true;
}

const struct rule host_rules[] = {
    {"memory_limit", SEVERITY_PROBLEM, SCOPE_OPERATION, memory_limit},
    {"cpu_throttled", SEVERITY_ADVICE, SCOPE_OPERATION, cpu_throttled},
    {"cpu_contended", SEVERITY_ADVICE, SCOPE_COPIED, cpu_contended},
    {"remote_numa", SEVERITY_ADVICE, SCOPE_COPIED, remote_numa},
    {0},
};
