/* Where the store would help, and how it did. */
#include "analysis/describe/describe.h"
#include "analysis/findings/rule.h"

/* A context alone has about half this many zeros, and nobody can free those. */
#define MANY_ZEROS GIB
#define MANY_ZEROS_SHARE 0.25

/* The time for the whole image, most of which is then the staging buffer; 0 if not known. */
static int64_t criu_image_ns(const struct transition *transition)
{
    if (!transition)
        return 0;
    return stage_sum(transition, STAGE_CRIU_DUMP).duration_ns +
           stage_sum(transition, STAGE_CRIU_MEMORY).duration_ns +
           stage_sum(transition, STAGE_HOST_MEMORY).duration_ns;
}

static bool store_recommended(const struct subject *subject, struct finding *finding)
{
    const struct operation *operation = subject->operation;
    if (!operation->under_criu || operation->store || operation_boost_stayed_out(operation))
        return false;
    finding_say(finding,
                "CRIU dumps and restores %s, so the %s of its GPU state pass through CRIU's "
                "image, on one thread, while the GPU waits. Boost alone does not shorten that.",
                describe_process(operation->target).text, format_bytes(operation->bytes).text);
    if (!operation->transition)
        finding->inference = "That was CRIU: the process's clock jumped before its restore.";
    finding_advise(finding, "Start the server with CKSCOPE_STORE=DIR, on tmpfs or a fast disk. It "
                            "includes boost, and keeps those bytes out of the image.");
    finding_cite(finding, "gpu_bytes", UNIT_BYTES, operation->bytes);
    int64_t criu_ns = criu_image_ns(operation->transition);
    if (criu_ns)
        finding_cite(finding, "criu_ns", UNIT_NS, criu_ns);
    finding->weight = whole((double)operation->duration_ns + criu_ns);
    return true;
}

static bool store_on(const struct subject *subject, struct finding *finding)
{
    const struct operation *operation = subject->operation;
    const struct event_store *store = operation->store;
    if (!operation_is_stored(operation))
        return false;
    bool writes = operation->action == ACTION_CHECKPOINT;
    uint64_t file_bytes = writes ? store->written_bytes : store->read_bytes;
    double rate = operation_copy_rate(operation);
    finding_say(finding, "The store was on: the %s %s %s %s, and copied at %s.",
                action_name(operation->action), writes ? "wrote" : "read",
                format_bytes(file_bytes).text, describe_store_place(store), format_rate(rate).text);
    explain_copy_limit(subject, finding);
    finding_cite(finding, "copy_rate", UNIT_RATE, rate);
    finding_cite(finding, "file_bytes", UNIT_BYTES, file_bytes);
    finding_cite(finding, "disk_wait_ns", UNIT_NS, operation_disk_wait_ns(operation));
    finding_cite(finding, "page_wait_ns", UNIT_NS, operation_page_wait_ns(operation));
    finding->weight = operation->duration_ns;
    finding->variant = (int64_t)store->access * 2 + writes;
    return true;
}

static bool many_zeros(const struct subject *subject, struct finding *finding)
{
    const struct operation *operation = subject->operation;
    const struct event_store *store = operation->store;
    if (!operation_is_stored(operation))
        return false;
    double share = share_of(store->zero_bytes, store->bytes);
    if (store->zero_bytes < MANY_ZEROS || share < MANY_ZEROS_SHARE)
        return false;

    /* An older preload did not time them, and moved them as fast as other bytes. */
    int64_t copy_ns = phase_sum(operation, PHASE_COPY).duration_ns;
    int64_t zero_ns = operation_zero_ns(operation) ?: whole(MIN(share, 1) * copy_ns);
    finding_say(finding,
                "%s of the %s of %s were zeros (%s). They take no room in the store, but the "
                "driver copies them all the same, which took %s%s of the %s's %s.",
                format_bytes(store->zero_bytes).text, format_bytes(store->bytes).text,
                describe_process(operation->target).text, format_share(share).text,
                store->zero_ns ? "" : "about ", format_duration(zero_ns).text,
                action_name(operation->action), format_duration(operation->duration_ns).text);
    if (store->unsent_bytes)
        finding_say(finding, "%s of them were kept off the link.",
                    format_bytes(store->unsent_bytes).text);
    finding->inference = "They are a cache that the server has allocated and not yet used.";
    finding_advise(
        finding, "Memory that is free costs nothing. Have the server free its cache before the "
                 "checkpoint (in PyTorch, drop the tensors and call torch.cuda.empty_cache()) and "
                 "allocate it again after the restore. Or start it with a smaller cache (in vLLM, "
                 "--gpu-memory-utilization).");
    finding_cite(finding, "zero_bytes", UNIT_BYTES, store->zero_bytes);
    finding_cite(finding, "unsent_bytes", UNIT_BYTES, store->unsent_bytes);
    finding_stake(finding, "zero_ns", zero_ns, operation);
    finding->variant = operation->action;
    return true;
}

const struct rule store_rules[] = {
    {"store_recommended", SEVERITY_ADVICE, SCOPE_COPIED, store_recommended},
    {"many_zeros", SEVERITY_ADVICE, SCOPE_COPIED, many_zeros},
    {"store_on", SEVERITY_NOTE, SCOPE_COPIED, store_on},
    {0},
};
