/* Where the store would help, and how it did. */
#include "analysis/describe_store.h"
#include "analysis/findings/rule.h"

/* CRIU's time for the whole image, most of which is then the staging buffer; 0 if not known. */
static int64_t criu_image_ns(const struct transition *transition)
{
    if (!transition)
        return 0;
    return stage_sum(transition, STAGE_CRIU_DUMP).duration_ns +
           stage_sum(transition, STAGE_CRIU_MEMORY).duration_ns;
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

const struct rule store_rules[] = {
    {"store_recommended", SEVERITY_ADVICE, SCOPE_COPIED, store_recommended},
    {"store_on", SEVERITY_NOTE, SCOPE_COPIED, store_on},
    {0},
};
