#include "analysis/describe/operation.h"

/* The shares of an operation from which the time between copies, and that of zeros, are named. */
#define NOTABLE_BETWEEN_SHARE 0.05
#define NOTABLE_ZEROS_SHARE 0.25

static const struct short_text nothing = {""};

struct short_text describe_link_share(const struct timeline *timeline,
                                      const struct operation *operation)
{
    struct link link = operation_link(timeline, operation);
    if (!operation_copied(operation) || link.source == LINK_UNKNOWN)
        return nothing;
    uint64_t link_bytes = operation_link_bytes(operation);
    double share = share_of(rate_of(link_bytes, operation->duration_ns), link.rate);
    struct short_text unsent = nothing;
    if (link_bytes < operation->bytes)
        unsent = format_text(" (%s kept off it)", format_bytes(operation->bytes - link_bytes).text);
    return format_text("%s of the link's %s%s%s", format_share(share).text,
                       link.source == LINK_NOMINAL ? "nominal " : "", format_rate(link.rate).text,
                       unsent.text);
}

struct short_text describe_outcome(const struct operation *operation)
{
    if (operation->status == OPERATION_OK)
        return nothing;
    struct short_text copied = nothing;
    if (operation->bytes)
        copied = format_text(", %s %s", format_bytes(operation->bytes).text,
                             operation->custom_storage ? "mapped" : "copied");
    if (operation->status == OPERATION_FAILED)
        return format_text("failed: %s%s", cuda_result_label(operation->result).text, copied.text);
    return format_text(
        "unfinished%s%s",
        operation_target_went_away(operation) ? "" : " (the time is up to its last event)",
        copied.text);
}

const char *describe_missing_part(const struct operation *operation)
{
    if (!operation->target_traced && operation->caller && !operation->custom_storage)
        return "the caller's wait";
    return operation->start_missing ? "its start is missing" : "";
}

struct short_text describe_mode_tag(const struct operation *operation)
{
    const struct event_store *store = operation->store;
    if (operation->custom_storage)
        return format_text("custom storage");
    if (store && store->state == STORE_REFUSED)
        return format_text("store, refused");
    if (store && store->state == STORE_IN_MEMORY)
        return format_text("store, in memory");
    if (store)
        return format_text("store%s", store->reused ? ", reused" : "");
    if (operation_had_nothing_to_copy(operation))
        return format_text("nothing to copy");
    enum mode mode = operation_mode(operation);
    return mode == MODE_STOCK ? nothing
                              : format_text("boost%s", mode == MODE_BOOST_KEPT ? ", kept" : "");
}

struct short_text describe_staging(const struct operation *operation)
{
    if (!operation->conversation_unknown || !operation->staging_buffers)
        return nothing;
    g_autoptr(GArray) calls = operation_slowest_calls(operation);
    int64_t mapping_ns = calls->len ? g_array_index(calls, struct call, 0).duration_ns : 0;
    return format_text("%s of staging mapped in %s", format_bytes(operation->staging_bytes).text,
                       format_duration(mapping_ns).text);
}

bool operation_has_phase_table(const struct operation *operation)
{
    bool refused = operation->status == OPERATION_FAILED && !operation->custom_storage &&
                   (operation->last_call.kind == CALL_NONE ||
                    (operation->store && operation->store->state == STORE_REFUSED));
    return action_copies(operation->action) && operation->phases->len && !refused;
}

static struct short_text describe_copy(const struct operation *operation,
                                       const struct phase_sum *copy)
{
    uint32_t threads = copy->copy_threads;
    if (operation->boost && operation->boost->state == BOOST_ON)
        threads = operation->boost->threads;
    struct short_text rate = nothing;
    if (operation_copied(operation))
        rate = format_text("%s; ", format_rate(operation_copy_rate(operation)).text);
    return format_text("%s%s in memcpy, %s", rate.text,
                       format_share(share_of(copy->memcpy_ns, copy->duration_ns)).text,
                       format_counted(threads, "thread").text);
}

static const char *describe_custom_phase(enum phase_kind kind)
{
    if (kind == PHASE_COPY)
        return "the caller's own";
    return kind == PHASE_SETUP ? "mapping it into the caller"
                               : "completing; waits for queued copies";
}

struct short_text describe_phase(const struct operation *operation, const struct phase_sum *sum)
{
    if (operation->custom_storage)
        return format_text("%s", describe_custom_phase(sum->kind));
    if (sum->kind == PHASE_COPY)
        return describe_copy(operation, sum);
    if (sum->store_ns > sum->duration_ns / 2)
        return format_text("%s for the store's file", format_duration(sum->store_ns).text);
    if (sum->kind == PHASE_ALLOCATE && sum->faults && operation_mode(operation) == MODE_STOCK)
        return format_counted(sum->faults, "page fault");
    if (sum->kind == PHASE_ALLOCATE || sum->kind == PHASE_FREE)
        return format_text("%s", sum->bytes ? format_bytes(sum->bytes).text : "");
    return sum->calls ? format_counted(sum->calls, "call") : nothing;
}

struct short_text describe_usage(const struct event_phase_end *usage)
{
    struct short_text cpu =
        format_text("CPU %s user, %s system", format_duration(whole(usage->user_ns)).text,
                    format_duration(whole(usage->system_ns)).text);
    uint64_t faults = usage->minor_faults + usage->major_faults;
    return format_text("%s%s; %s", usage->whole_process ? "the process's " : "",
                       usage->cpu_unknown ? "CPU time unknown" : cpu.text,
                       usage->faults_unknown ? "faults unknown"
                                             : format_counted(faults, "fault").text);
}

static struct short_text describe_part(const struct operation *operation, int64_t ns)
{
    return format_text("%s (%s)", format_duration(ns).text,
                       format_share(share_of(ns, operation->duration_ns)).text);
}

struct short_text describe_unaccounted(const struct operation *operation)
{
    int64_t between_ns = phase_sum(operation, PHASE_COPY).between_copies_ns;
    if (share_of(between_ns, operation->duration_ns) < NOTABLE_BETWEEN_SHARE)
        return format_text("Within the phases, %s is in no traced call.",
                           describe_part(operation, operation_unaccounted_ns(operation)).text);

    int64_t zero_ns = operation_zero_ns(operation);
    struct short_text zeros = nothing;
    if (share_of(zero_ns, operation->duration_ns) >= NOTABLE_ZEROS_SHARE)
        zeros = format_text(" Chunks of zeros took %s of the copy.", format_duration(zero_ns).text);
    return format_text("Within the phases, %s is between copies (inferred: waiting for the GPU), "
                       "and another %s is in no traced call.%s",
                       describe_part(operation, between_ns).text,
                       describe_part(operation, operation_unexplained_ns(operation)).text,
                       zeros.text);
}

struct short_text describe_copy_limit(const struct timeline *timeline,
                                      const struct operation *operation)
{
    if (!operation_copied(operation))
        return nothing;
    enum copy_limit limit = operation_copy_limit(timeline, operation);
    if (limit == COPY_LIMIT_CALLER)
        return format_text("The caller's copies are not traced.");
    if (limit == COPY_LIMIT_FETCH)
        return format_text("The fetch limits the copy, which waited %s for it.",
                           format_duration(operation_fetch_wait_ns(operation)).text);
    if (limit == COPY_LIMIT_DISK)
        return format_text("The disk limits the copy: waiting for it took %s.",
                           format_duration(operation_disk_wait_ns(operation)).text);
    if (operation_copy_fault_ns(operation))
        return format_text("Page faults slow the copy: they took %s.",
                           format_duration(operation_copy_fault_ns(operation)).text);
    struct link link = operation_link(timeline, operation);
    if (link.source == LINK_UNKNOWN)
        return format_text("The link's rate is unknown; `ckscope probe` measures it.");
    uint64_t link_bytes = operation_link_bytes(operation);
    struct short_text sent = format_text("the %s that cross it", format_bytes(link_bytes).text);
    return format_text("The link %s: %s need %s on it.",
                       limit == COPY_LIMIT_LINK ? "limits the copy" : "is not the limit",
                       link_bytes < operation->bytes ? sent.text : "these bytes",
                       format_duration(time_at(link_bytes, link.rate)).text);
}

static struct short_text describe_spread(unsigned count, int64_t shortest_ns, int64_t longest_ns)
{
    if (count < 2)
        return nothing;
    return format_text("The median of %u, which took %s to %s.", count,
                       format_duration(shortest_ns).text, format_duration(longest_ns).text);
}

struct short_text describe_repeats(const struct series *series)
{
    struct operation **all = (struct operation **)series->operations->pdata;
    unsigned count = series->operations->len;
    return describe_spread(count, all[0]->duration_ns, all[count - 1]->duration_ns);
}

struct short_text describe_transition_repeats(const struct transition_series *series)
{
    struct transition **all = (struct transition **)series->transitions->pdata;
    unsigned count = series->transitions->len;
    return describe_spread(count, all[0]->duration_ns, all[count - 1]->duration_ns);
}

struct short_text describe_tracer_startup(const struct timeline *timeline)
{
    int64_t longest = 0;
    for (guint i = 0; i < timeline->operations->len; i++) {
        const struct operation *operation = timeline->operations->pdata[i];
        longest = MAX(longest, operation->tracer_startup_ns);
        if (operation->caller)
            longest = MAX(longest, operation->caller->tracer_startup_ns);
    }
    if (longest < NS_PER_MS)
        return nothing;
    return format_text("The tracer's own start-up took up to %s in a process, and is not in the "
                       "targets' times.",
                       format_duration(longest).text);
}
