/* The time that short-lived callers spend before they ask for anything. */
#include "analysis/findings/rule.h"

#define LONG_STARTUP_NS (50 * NS_PER_MS)
#define STARTUP_SHARE 0.25

/* cuda-checkpoint asks for one operation, and a script for a lock and a checkpoint. */
#define MOST_OPERATIONS_OF_A_TOOL 2

/* For each calling process, how many operations it asked for. */
static GHashTable *count_requests(const struct timeline *timeline)
{
    GHashTable *counts = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < timeline->operations->len; i++) {
        const struct caller *caller = ((struct operation *)timeline->operations->pdata[i])->caller;
        if (!caller)
            continue;
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, caller->process));
        g_hash_table_insert(counts, (void *)caller->process, GUINT_TO_POINTER(count + 1));
    }
    return counts;
}

/* Whether the caller was started for this operation, unlike a controller or the server itself. */
static bool started_for_it(const struct operation *operation, GHashTable *requests)
{
    const struct caller *caller = operation->caller;
    return caller && caller->process_startup_ns > 0 && caller->process != operation->target &&
           !operation->probe_run &&
           GPOINTER_TO_UINT(g_hash_table_lookup(requests, caller->process)) <=
               MOST_OPERATIONS_OF_A_TOOL;
}

static bool caller_startup(const struct subject *subject, struct finding *finding)
{
    g_autoptr(GHashTable) requests = count_requests(subject->timeline);
    unsigned callers = 0;
    int64_t startup_ns = 0;
    int64_t operations_ns = 0;
    bool toggles = false;
    bool under_criu = false;
    for (guint i = 0; i < subject->timeline->operations->len; i++) {
        struct operation *operation = subject->timeline->operations->pdata[i];
        operations_ns += operation->duration_ns;
        const struct caller *caller = operation->caller;
        bool is_tool = started_for_it(operation, requests);
        if (!is_tool && !(caller && caller->queries))
            continue;
        callers += is_tool + caller->queries;
        startup_ns += (is_tool ? caller->process_startup_ns : 0) + caller->queries_ns;
        toggles |= operation->toggle;
        under_criu |= operation->under_criu;
        g_ptr_array_add(finding->operations, operation);
    }
    if (startup_ns < LONG_STARTUP_NS ||
        share_of(startup_ns, startup_ns + operations_ns) < STARTUP_SHARE)
        return false;
    finding_say(finding, "%s spent %s starting up, beside %s in the operations themselves.",
                format_counted(callers, "caller").text, format_duration(startup_ns).text,
                format_duration(operations_ns).text);
    finding->inference = "Each caller initialises the driver, which is slowest on an idle GPU.";
    if (under_criu)
        finding_advise(finding, "In place of CRIU's plugin, use `ckscope snapshot` and `ckscope "
                                "restore`, which start the driver once.");
    else
        finding_advise(finding, "Call the API from one process that stays%s.",
                       toggles ? "" : ", or use --toggle for two actions in one start");
    finding_advise(finding, CHECK_PERSISTENCE);
    finding_cite(finding, "startup_ns", UNIT_NS, startup_ns);
    finding_cite(finding, "operations_ns", UNIT_NS, operations_ns);
    finding->weight = startup_ns;
    return true;
}

const struct rule caller_rules[] = {
    {"caller_startup", SEVERITY_ADVICE, SCOPE_TRACE, caller_startup},
    {0},
};
