/*
 * The details of an operation. Each text is a list with semicolons, or empty where there is nothing
 * to say, and is for g_free(). Text from the trace is not escaped.
 */
#include "analysis/describe/describe.h"
#include "analysis/describe/operation.h"

G_GNUC_PRINTF(2, 3)
static void list_add(GString *list, const char *format, ...)
{
    if (list->len)
        g_string_append(list, "; ");
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(list, format, arguments);
    va_end(arguments);
}

char *describe_caller(const struct caller *caller)
{
    if (!caller)
        return g_strdup("not traced");
    GString *list = g_string_new(NULL);
    list_add(list, "%s waited %s%s %s%s", describe_process(caller->process).text,
             caller->unfinished ? "at least " : "", format_duration(caller->duration_ns).text,
             caller->function ? "in " : "and used no public function",
             caller->function ? caller->function : "");
    if (caller->unfinished)
        list_add(list, "it never returned");
    if (caller->target_went_away)
        list_add(list, "the target went away without a reply");
    if (caller->process_startup_ns > 0)
        list_add(list, "it had started %s before",
                 format_duration(caller->process_startup_ns).text);
    if (caller->queries)
        list_add(list, "%s around it spent %s on starting and asking",
                 format_counted(caller->queries, "other caller").text,
                 format_duration(caller->queries_ns).text);
    return g_string_free(list, FALSE);
}

char *describe_host(const struct operation *operation)
{
    const struct event_host_state *host = operation->host;
    if (!host)
        return g_strdup("");
    GString *list = g_string_new(operation->target->host);
    list_add(list, "huge pages %s", *host->huge_pages ? host->huge_pages : "unknown");
    if (host->thread_node >= 0)
        list_add(list, "thread on NUMA node %d", host->thread_node);
    if (host->gpu_node >= 0)
        list_add(list, "GPU on node %d", host->gpu_node);
    if (host->cpus > 0)
        list_add(list, "%s", format_counted(host->cpus, "CPU").text);
    if (host->cpu_quota_milli > 0)
        list_add(list, "quota of %s CPUs", format_number(host->cpu_quota_milli / 1e3).text);
    if (operation->throttled_ns > 0)
        list_add(list, "throttled for %s", format_duration(operation->throttled_ns).text);
    if (host->memory_limit > 0)
        list_add(list, "memory limit %s, %s used", format_bytes(host->memory_limit).text,
                 format_bytes(MAX(host->memory_used, 0)).text);
    if (host->memory_available >= 0)
        list_add(list, "%s available", format_bytes(host->memory_available).text);
    return g_string_free(list, FALSE);
}

static void list_boost_memory(GString *list, const struct event_boost *boost)
{
    list_add(list, "%s pages", boost->huge_pages ? "huge" : "small");
    if (boost->fault_wait_ns)
        list_add(list, "waited %s for pages", format_duration(whole(boost->fault_wait_ns)).text);
    if (boost->reused)
        list_add(list, "used the kept buffer");
    if (boost->sparse)
        list_add(list, "%s of zeros not stored", format_bytes(boost->zero_bytes).text);
    if (boost->kept_bytes)
        list_add(list, "keeps %s of host memory", format_bytes(boost->kept_bytes).text);
}

char *describe_boost(const struct operation *operation)
{
    const struct event_boost *boost = operation->boost;
    if (!boost)
        return g_strdup("");
    GString *list = g_string_new(NULL);
    if (boost->state == BOOST_ON)
        list_add(list, "on; %s; %s", format_counted(boost->threads, "thread").text,
                 boost->instructions);
    else
        list_add(list, "stayed out: %s", boost_state_name(boost->state));
    if (boost->ranks > 1)
        list_add(list, "CPUs shared by %u ranks", boost->ranks);
    if (boost->state == BOOST_ON && !operation->store)
        list_boost_memory(list, boost);
    return g_string_free(list, FALSE);
}

char *describe_tracer(const struct operation *operation)
{
    uint64_t emitting_ns = 0;
    for (enum phase_kind kind = 0; kind < PHASE_KINDS; kind++)
        emitting_ns += phase_sum(operation, kind).tracer_ns;
    GString *list = g_string_new(NULL);
    if (emitting_ns)
        list_add(list, "%s within the operation", format_duration(whole(emitting_ns)).text);
    if (operation->tracer_startup_ns)
        list_add(list, "%s of start-up before it",
                 format_duration(operation->tracer_startup_ns).text);
    if (operation->caller && operation->caller->tracer_startup_ns)
        list_add(list, "%s of start-up in the caller",
                 format_duration(operation->caller->tracer_startup_ns).text);
    return g_string_free(list, FALSE);
}

char *describe_phase_time(const struct phase *phase)
{
    GString *list = g_string_new(format_duration(phase->duration_ns).text);
    if (phase_has_usage(phase))
        list_add(list, "%s", describe_usage(&phase->usage).text);
    else if (!phase->finished)
        list_add(list, "unfinished");
    if (phase->in_caller && (phase->kind == PHASE_TEARDOWN || phase->kind == PHASE_REBUILD))
        list_add(list, "in the caller's cuCheckpointOperationComplete");
    else if (phase->in_caller)
        list_add(list, "in the caller");
    else if (phase->kind == PHASE_COPY)
        list_add(list, "%s between copies (inferred: waiting for the GPU)",
                 format_duration(phase->between_copies_ns).text);
    else
        list_add(list, "%s in no traced call", format_duration(phase_unaccounted_ns(phase)).text);
    return g_string_free(list, FALSE);
}
