/* Page faults that the driver's own thread takes: before a copy, or within it. */
#include "analysis/findings/rule.h"

static void advise_on_huge_pages(const struct event_host_state *host, struct finding *finding)
{
    if (!host || !*host->huge_pages)
        finding_advise(finding, "`ckscope doctor` says whether huge pages could make them fewer.");
    else if (!g_str_equal(host->huge_pages, "always"))
        finding_advise(finding, "Without it, set transparent huge pages to `always`.");
}

static bool faults_before_copy(const struct subject *subject, struct finding *finding)
{
    const struct operation *operation = subject->operation;
    struct phase_sum allocate = phase_sum(operation, PHASE_ALLOCATE);
    if (operation_mode(operation) != MODE_STOCK ||
        !finding_large_part(finding, operation, "Faulting in the staging buffer", "allocate_ns",
                            allocate.duration_ns))
        return false;
    finding_say(finding, "One thread takes %s page faults for %s before it can copy.",
                allocate.faults_unknown ? "all the" : format_count(allocate.faults).text,
                format_bytes(allocate.bytes).text);
    finding->worst_phase = longest_phase(operation, PHASE_ALLOCATE);
    if (!allocate.faults_unknown)
        finding_cite(finding, "faults", UNIT_NUMBER, allocate.faults);
    if (!allocate.cpu_unknown)
        finding_cite(finding, "system_ns", UNIT_NS, allocate.system_ns);
    finding_cite(finding, "staging_bytes", UNIT_BYTES, allocate.bytes);
    finding_advise(finding, subject->settings->boost
                                ? "Boost stayed out: see the finding on that."
                                : "Boost takes the faults on several threads, beside the copy.");
    advise_on_huge_pages(operation->host, finding);
    return true;
}

static void advise_on_copy_faults(const struct subject *subject, struct finding *finding)
{
    const struct operation *operation = subject->operation;
    if (operation->action == ACTION_CHECKPOINT) {
        finding_advise(finding, "Leave the host enough free memory for the whole image.");
        return;
    }
    if (phase_sum(operation, PHASE_COPY).major_faults)
        finding_advise(finding, "Keep the image from being swapped out or loaded lazily.");
    else if (subject->settings->sparse)
        finding_advise(finding, "Try without CKSCOPE_BOOST_SPARSE: the zeros that it leaves out "
                                "are absent pages.");
    else
        finding_advise(finding, "Have whatever restores the process load its pages beforehand.");
    if (!operation_boost_stayed_out(operation)) /* or the store would stay out too */
        finding_advise(finding,
                       "Or keep the image in a file, with CKSCOPE_STORE=DIR, which reads ahead "
                       "of the copy.");
}

static bool faults_within_copy(const struct subject *subject, struct finding *finding)
{
    const struct operation *operation = subject->operation;
    int64_t ns = operation_copy_fault_ns(operation);
    if (!ns)
        return false;
    struct phase_sum copy = phase_sum(operation, PHASE_COPY);
    finding_say(finding, "Page faults slow the %s: its copy of %s spends %s of %s in them.",
                action_name(operation->action), format_bytes(operation->bytes).text,
                format_duration(ns).text, format_duration(copy.duration_ns).text);
    finding_stake(finding, "fault_ns", ns, operation);
    finding->worst_phase = longest_phase(operation, PHASE_COPY);
    if (copy.faults_unknown) {
        finding->inference = "This kernel counts no faults, but nothing else takes a memcpy into "
                             "the kernel.";
    } else {
        finding_say(
            finding, "The image's pages were not present: the driver's thread took %s%s.",
            format_counted(copy.faults, "fault").text,
            copy.major_faults
                ? format_text(", %s of them major", format_count(copy.major_faults).text).text
                : "");
        finding_cite(finding, "faults", UNIT_NUMBER, copy.faults);
        finding_cite(finding, "major_faults", UNIT_NUMBER, copy.major_faults);
    }
    advise_on_copy_faults(subject, finding);
    finding->variant = 1 + operation->action;
    return true;
}

const struct rule page_fault_rules[] = {
    {"page_faults", SEVERITY_ADVICE, SCOPE_COPIED, faults_before_copy},
    {"page_faults", SEVERITY_ADVICE, SCOPE_COPIED, faults_within_copy},
    {0},
};
