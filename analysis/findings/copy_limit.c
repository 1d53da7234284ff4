/* What holds back a copy that boost or the store made. */
#include "analysis/findings/rule.h"

/* A file that has less than this in huge pages is slowed by its small ones. */
#define HUGE_PAGES_SHARE 0.5

static void explain_disk(const struct subject *subject, struct finding *finding)
{
    const struct operation *operation = subject->operation;
    const struct event_store *store = operation->store;
    int64_t wait_ns = operation_disk_wait_ns(operation);
    finding_say(finding, "The disk limits it now: the %s waited %s for it.",
                action_name(operation->action), format_duration(wait_ns).text);
    finding_advise(finding, "A faster disk helps, and tmpfs most, if the host has the memory.");
    if (store->access == STORE_BUFFERED)
        finding_advise(finding, "Prefer a file system that takes direct I/O.");
    if (operation->action == ACTION_CHECKPOINT && !subject->settings->under_criu &&
        subject->settings->stored_checkpoints > 1 && !subject->settings->reuse)
        finding_advise(finding, "Without CRIU, CKSCOPE_STORE_REUSE=1 has later checkpoints write "
                                "only the chunks that changed.");
}

static void explain_file_pages(const struct operation *operation, struct finding *finding)
{
    const struct event_store *store = operation->store;
    finding_say(finding, "Memory limits it now: it waited %s for the file's pages.",
                format_duration(operation_page_wait_ns(operation)).text);
    if (store->access == STORE_UNMAPPED)
        finding_advise(finding, "A mapping saves a copy. It needs Linux 5.14, not gVisor; no "
                                "`ulimit -v` or `-d`; and a file of the server's own user.");
    else if (operation->action == ACTION_CHECKPOINT &&
             share_of(store->huge_bytes, store->written_bytes) < HUGE_PAGES_SHARE)
        finding_advise(finding, "Most of them were small: `ckscope doctor --store DIR` says "
                                "whether the tmpfs gives huge ones.");
    finding_advise(finding, "More CPUs get pages sooner.");
}

static void explain_page_faults(const struct subject *subject, struct finding *finding)
{
    const struct operation *operation = subject->operation;
    finding_say(finding, "Page faults limit it now: it waited %s for pages.",
                format_duration(operation_page_wait_ns(operation)).text);
    if (subject->settings->keep)
        finding_advise(finding, "A checkpoint that fits the kept buffer is spared them.");
    else
        finding_advise(
            finding,
            "CKSCOPE_BOOST_KEEP=1 spares later checkpoints the faults, and holds %s of host "
            "memory for it.",
            format_bytes(operation->staging_bytes).text);
}

void explain_copy_limit(const struct subject *subject, struct finding *finding)
{
    const struct operation *operation = subject->operation;
    struct phase_sum copy = phase_sum(operation, PHASE_COPY);
    finding->worst_phase = longest_phase(operation, PHASE_COPY);
    switch (operation_copy_limit(subject->timeline, operation)) {
    case COPY_LIMIT_LINK:
        finding_say(finding, "The link limits it now.");
        finding_advise(finding, "Only fewer bytes would shorten the copy.");
        break;
    case COPY_LIMIT_DISK:
        explain_disk(subject, finding);
        break;
    case COPY_LIMIT_FETCH:
        finding_say(finding, "The fetch limits it now: it waited %s for its bytes.",
                    format_duration(operation_fetch_wait_ns(operation)).text);
        finding_advise(finding, "`ckscope pull` ahead of the restore takes that wait away.");
        break;
    case COPY_LIMIT_PAGE_FAULTS:
        if (operation->store)
            explain_file_pages(operation, finding);
        else
            explain_page_faults(subject, finding);
        break;
    case COPY_LIMIT_CPU:
        finding_say(
            finding,
            operation->store
                ? "Memory limits it now: %s of it is in memcpy, where the CPUs copy and hash."
                : "The CPUs limit it now: %s of it is in their copies.",
            format_share(share_of(copy.memcpy_ns, copy.duration_ns)).text);
        if (operation_copy_fault_ns(operation))
            finding_say(finding, "Much of that is page faults.");
        finding_advise(finding, "More CPUs on the GPU's NUMA node help until memory bandwidth "
                                "runs out; CKSCOPE_BOOST_THREADS sets how many copy.");
        break;
    case COPY_LIMIT_CALLER: /* has a rule of its own */
        break;
    case COPY_LIMIT_GPU:
        finding_say(finding, "The driver limits it now: %s of it lies between two copies.",
                    format_share(share_of(copy.between_copies_ns, copy.duration_ns)).text);
        finding->inference = "The driver waits for the GPU's DMA.";
        finding_advise(finding, "More threads would not help; fewer bytes would.");
        break;
    }
}
