/* Where the time of a cycle goes. */
#include "analysis/findings/rule.h"

#define MAP_READING_SHARE 0.05
#define LONG_MAP_READING_NS (20 * NS_PER_MS)
#define LONG_LOCK_NS (100 * NS_PER_MS)

static const char free_memory_first[] =
    "free the device memory that need not survive, such as the KV cache, before the checkpoint";

/* Starts a finding about the copy, if that is a large part and `limit` holds it back. */
static bool copy_bound_by(const struct subject *subject, struct finding *finding,
                          enum copy_limit limit)
{
    const struct operation *operation = subject->operation;
    struct phase_sum copy = phase_sum(operation, PHASE_COPY);
    if (operation_copy_limit(subject->timeline, operation) != limit ||
        !finding_large_part(finding, operation, "The copy", "copy_ns", copy.duration_ns))
        return false;
    finding->worst_phase = longest_phase(operation, PHASE_COPY);
    finding_cite(finding, "memcpy_ns", UNIT_NS, copy.memcpy_ns);
    finding_cite(finding, "between_copies_ns", UNIT_NS, copy.between_copies_ns);
    finding_cite(finding, "copy_rate", UNIT_RATE, operation_copy_rate(operation));
    struct link link = operation_link(subject->timeline, operation);
    if (link.source != LINK_UNKNOWN)
        finding_cite(finding, "link_rate", UNIT_RATE, link.rate);
    return true;
}

static bool cpu_copy(const struct subject *subject, struct finding *finding)
{
    const struct operation *operation = subject->operation;
    if (operation_mode(operation) != MODE_STOCK || !copy_bound_by(subject, finding, COPY_LIMIT_CPU))
        return false;
    struct phase_sum copy = phase_sum(operation, PHASE_COPY);
    finding_say(finding, "It runs at %s, bound by the CPU: %s of it is memcpy on %s.",
                format_rate(operation_copy_rate(operation)).text,
                format_share(share_of(copy.memcpy_ns, copy.duration_ns)).text,
                format_counted(copy.copy_threads, "thread").text);
    finding->inference = "The GPU's DMA into a pinned buffer is hidden behind each memcpy.";
    finding_advise(finding, "%s %s.",
                   subject->settings->boost ? "While boost stays out,"
                                            : "Boost shares each chunk among threads. Or",
                   free_memory_first);
    return true;
}

static bool link_bound(const struct subject *subject, struct finding *finding)
{
    if (!copy_bound_by(subject, finding, COPY_LIMIT_LINK))
        return false;
    const struct operation *operation = subject->operation;
    struct link link = operation_link(subject->timeline, operation);
    double rate = operation_link_rate(operation);
    finding_say(finding, "It is bound by the link: %s is %s of the %s %s.", format_rate(rate).text,
                format_share(share_of(rate, link.rate)).text, link_source_name(link.source),
                format_rate(link.rate).text);
    if (operation_link_bytes(operation) < operation->bytes) {
        finding_say(finding, "With the zeros that were kept off the link, the copy runs at %s.",
                    format_rate(operation_copy_rate(operation)).text);
        finding_cite(finding, "sent_rate", UNIT_RATE, rate);
    }
    finding_advise(finding, "Only fewer bytes or a faster link help: %s.", free_memory_first);
    return true;
}

static bool gpu_wait(const struct subject *subject, struct finding *finding)
{
    const struct operation *operation = subject->operation;
    if (operation_mode(operation) != MODE_STOCK || !copy_bound_by(subject, finding, COPY_LIMIT_GPU))
        return false;
    struct phase_sum copy = phase_sum(operation, PHASE_COPY);
    finding_say(finding, "%s of it lies between one memcpy and the next.",
                format_share(share_of(copy.between_copies_ns, copy.duration_ns)).text);
    finding->inference = "The driver waits for the GPU's DMA.";
    finding_advise(finding,
                   "Check the link's generation and width (`nvidia-smi -q`), and what else "
                   "uses it. `ckscope probe` measures its rate.");
    return true;
}

static bool fixed_cost(const struct subject *subject, struct finding *finding)
{
    const struct operation *operation = subject->operation;
    if (!fixed_cost_dominates(operation) ||
        !finding_large_part(finding, operation, "The driver's work around the copy", "fixed_ns",
                            operation_fixed_ns(operation)))
        return false;
    finding_say(finding, "This fixed cost outweighs moving the %s.",
                format_bytes(operation->bytes).text);
    finding->inference = "It releases or rebuilds the context, whatever memory that holds.";
    finding_advise(finding, "Neither boost nor fewer bytes shorten this part. `ckscope report -v` "
                            "ranks its calls.");
    return true;
}

static bool map_reading(const struct subject *subject, struct finding *finding)
{
    const struct operation *operation = subject->operation;
    int64_t ns = 0;
    for (enum phase_kind kind = 0; kind < PHASE_KINDS; kind++)
        ns += phase_sum(operation, kind).maps_ns;
    double share = share_of(ns, operation->duration_ns);
    if (ns < LONG_MAP_READING_NS || share < MAP_READING_SHARE)
        return false;
    finding_say(finding, "The driver spends %s, %s of the %s, reading /proc/self/maps.",
                format_duration(ns).text, format_share(share).text, action_name(operation->action));
    finding->inference = "It looks for free addresses, and reads the whole map each time.";
    finding_advise(finding, "A reading takes longer the more mappings the process has: load fewer "
                            "libraries and start fewer threads in the ranks.");
    finding_stake(finding, "maps_ns", ns, operation);
    return true;
}

static bool lock_wait(const struct subject *subject, struct finding *finding)
{
    const struct operation *operation = subject->operation;
    int64_t wait_ns = operation->action == ACTION_LOCK
                          ? operation->duration_ns
                          : phase_sum(operation, PHASE_DRAIN).duration_ns;
    if (operation->status != OPERATION_OK || wait_ns < LONG_LOCK_NS)
        return false;
    finding_say(finding, "Locking %s waited %s; an idle process locks in about a millisecond.",
                describe_process(operation->target).text, format_duration(wait_ns).text);
    finding->inference = "The lock waits for the work that is queued on the GPU.";
    finding_advise(finding, "Stop admitting requests, and let running ones end, before the lock.");
    finding_cite(finding, "wait_ns", UNIT_NS, wait_ns);
    finding->weight = wait_ns;
    if (operation->action != ACTION_LOCK)
        finding->worst_phase = longest_phase(operation, PHASE_DRAIN);
    return true;
}

const struct rule speed_rules[] = {
    {"cpu_copy", SEVERITY_ADVICE, SCOPE_COPIED, cpu_copy},
    {"link_bound", SEVERITY_ADVICE, SCOPE_COPIED, link_bound},
    {"gpu_wait", SEVERITY_ADVICE, SCOPE_COPIED, gpu_wait},
    {"fixed_cost", SEVERITY_ADVICE, SCOPE_COPIED, fixed_cost},
    {"map_reading", SEVERITY_ADVICE, SCOPE_COPIED, map_reading},
    {"lock_wait", SEVERITY_ADVICE, SCOPE_OPERATION, lock_wait},
    {0},
};
