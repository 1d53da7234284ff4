/* Where boost would help, and how it did. */
#include <string.h>

#include "analysis/findings/rule.h"

#define LEAST_GAIN_SHARE 0.4
#define LEAST_GAIN_NS (50 * NS_PER_MS)
#define MILLI_PER_CPU 1000

/* The CPUs that the process may keep busy; 0 if that is not known. */
static int64_t usable_cpus(const struct event_host_state *host)
{
    if (!host || host->cpus <= 0)
        return 0;
    if (host->cpu_quota_milli <= 0)
        return host->cpus;
    return CLAMP(host->cpu_quota_milli / MILLI_PER_CPU, 1, host->cpus);
}

/* The time in work that boost can speed up on this host: it needs huge pages or further CPUs. */
static int64_t boostable_ns(const struct timeline *timeline, const struct operation *operation)
{
    const struct event_host_state *host = operation->host;
    bool alone = usable_cpus(host) == 1;
    if (alone && host && strcmp(host->huge_pages, "madvise") != 0)
        return 0;
    int64_t ns = phase_sum(operation, PHASE_ALLOCATE).duration_ns +
                 phase_sum(operation, PHASE_FREE).duration_ns;
    if (!alone && operation_copy_limit(timeline, operation) == COPY_LIMIT_CPU)
        ns += phase_sum(operation, PHASE_COPY).memcpy_ns;
    return ns;
}

static bool boost_recommended(const struct subject *subject, struct finding *finding)
{
    const struct operation *operation = subject->operation;
    int64_t ns = boostable_ns(subject->timeline, operation);
    double share = share_of(ns, operation->duration_ns);
    if (subject->settings->boost || operation->under_criu || ns < LEAST_GAIN_NS ||
        share < LEAST_GAIN_SHARE)
        return false;
    finding_say(finding, "%s of the %s (%s) is work on host memory that boost can speed up.",
                format_share(share).text, action_name(operation->action), format_duration(ns).text);
    if (subject->settings->under_criu)
        finding_advise(finding, "CRIU dumps this server too, so start it with CKSCOPE_STORE=DIR, "
                                "which includes boost.");
    else
        finding_advise(
            finding,
            "Start the server with CKSCOPE_BOOST=1, or add --boost to `ckscope "
            "record` or `ckscope probe`. If CRIU dumps it, use CKSCOPE_STORE=DIR instead.");
    finding_stake(finding, "boostable_ns", ns, operation);
    return true;
}

static const char *remedy_for_small_pages(const struct event_host_state *host)
{
    if (!host || !*host->huge_pages)
        return "`ckscope doctor` says whether the host has them";
    if (strcmp(host->huge_pages, "never") == 0)
        return "set transparent huge pages to `madvise`";
    return "the host has them on, so see whether the process turned them off (PR_SET_THP_DISABLE)";
}

static bool boost_on(const struct subject *subject, struct finding *finding)
{
    const struct operation *operation = subject->operation;
    if (operation_mode(operation) == MODE_STOCK || operation->store)
        return false;
    const struct event_boost *boost = operation->boost;
    double rate = operation_copy_rate(operation);
    finding_say(finding, "Boost was on: the %s copied at %s on %s.", action_name(operation->action),
                format_rate(rate).text, format_counted(boost->threads, "thread").text);
    explain_copy_limit(subject, finding);
    if (!boost->huge_pages && operation->action == ACTION_CHECKPOINT)
        finding_advise(finding, "It got no huge pages: %s.",
                       remedy_for_small_pages(operation->host));
    finding_cite(finding, "copy_rate", UNIT_RATE, rate);
    finding_cite(finding, "threads", UNIT_NUMBER, boost->threads);
    finding_cite(finding, "fault_wait_ns", UNIT_NS, boost->fault_wait_ns);
    finding->weight = operation->duration_ns;
    finding->variant = operation->action * MODE_COUNT + operation_mode(operation);
    return true;
}

static bool boost_stayed_out(const struct subject *subject, struct finding *finding)
{
    const struct operation *operation = subject->operation;
    if (!operation_boost_stayed_out(operation) || operation->store || operation->custom_storage)
        return false;
    finding_say(finding, "Boost was asked for and stayed out, so these are the stock times.");
    if (operation->boost->state == BOOST_NO_MEMORY) {
        finding_say(finding, "It could not map its buffer.");
        finding_advise(finding, "Check the limits on memory and address space: `ckscope doctor`.");
    } else if (operation->conversation_unknown) {
        finding_say(finding, "It cannot recognise a checkpoint in this driver's conversation.");
        finding_advise(finding, "Use a ckscope that knows this driver.");
    } else {
        const char *driver = operation_driver(operation);
        if (*driver)
            finding_say(finding, "It is not known to work on driver %s.", driver);
        else
            finding_say(finding, "It could not tell the driver's version.");
        finding_advise(finding, "CKSCOPE_BOOST=force overrides that. Run `ckscope probe` with it "
                                "first, which verifies every byte.");
    }
    finding_stake_whole(finding, operation);
    finding->variant = operation->boost->state;
    return true;
}

const struct rule boost_rules[] = {
    {"boost_recommended", SEVERITY_ADVICE, SCOPE_COPIED, boost_recommended},
    {"boost_stayed_out", SEVERITY_ADVICE, SCOPE_OPERATION, boost_stayed_out},
    {"boost_on", SEVERITY_NOTE, SCOPE_COPIED, boost_on},
    {0},
};
