#include "analysis/figures/figures.h"

#include <math.h>

#include "common/units.h"

struct link operation_link(const struct timeline *timeline, const struct operation *operation)
{
    const struct event_probe_link *probed = timeline->link;
    if (probed) {
        uint64_t rate = operation->action == ACTION_RESTORE ? probed->to_device : probed->to_host;
        if (rate)
            return (struct link){LINK_MEASURED, rate};
    }
    if (operation->host && operation->host->link_nominal > 0)
        return (struct link){LINK_NOMINAL, operation->host->link_nominal};
    return (struct link){LINK_UNKNOWN, 0};
}

const char *link_source_name(enum link_source source)
{
    return (const char *[]){"unknown", "nominal", "measured"}[source];
}

enum mode operation_mode(const struct operation *operation)
{
    const struct event_boost *boost = operation->boost;
    if (operation->custom_storage)
        return MODE_CUSTOM_STORAGE;
    if (operation->store)
        return MODE_STORE;
    if (!boost || boost->state != BOOST_ON)
        return MODE_STOCK;
    bool kept = operation->action == ACTION_RESTORE ? boost->kept_bytes > 0 : boost->reused;
    return kept ? MODE_BOOST_KEPT : MODE_BOOST;
}

const char *mode_name(enum mode mode)
{
    return (const char *[]){"stock", "boost", "boost_kept", "store", "custom_storage"}[mode];
}

bool same_store(const struct operation *a, const struct operation *b)
{
    if (!a->store || !b->store)
        return a->store == b->store;
    return a->store->state == b->store->state && a->store->problem == b->store->problem &&
           a->store->access == b->store->access && a->store->reused == b->store->reused;
}

bool store_is_on_disk(const struct event_store *store)
{
    return store->access == STORE_DIRECT || store->access == STORE_BUFFERED;
}

bool store_is_on_tmpfs(const struct event_store *store)
{
    return store->access == STORE_MAPPED || store->access == STORE_UNMAPPED;
}

bool operation_is_stored(const struct operation *operation)
{
    return operation->store && operation->store->state == STORE_STORED;
}

bool phase_has_usage(const struct phase *phase)
{
    return phase->finished && !phase->in_caller;
}

struct phase_sum phase_sum(const struct operation *operation, enum phase_kind kind)
{
    struct phase_sum sum = {.kind = kind};
    for (guint i = 0; i < operation->phases->len; i++) {
        const struct phase *phase = &g_array_index(operation->phases, struct phase, i);
        if (phase->kind != kind)
            continue;
        sum.duration_ns += phase->duration_ns;
        sum.memcpy_ns += phase->memcpy_ns;
        sum.between_copies_ns += phase->between_copies_ns;
        sum.bytes += phase->bytes;
        sum.copy_threads = MAX(sum.copy_threads, phase->copy_threads);
        sum.calls += phase->calls;
        sum.store_ns += MIN(phase->store_ns, sum.duration_ns - sum.store_ns);
        sum.boost_ns += MIN(phase->boost_ns, sum.duration_ns - sum.boost_ns);
        sum.maps_ns += MIN(phase->maps_ns, sum.duration_ns - sum.maps_ns);
        if (!phase_has_usage(phase))
            continue;
        sum.user_ns += phase->usage.user_ns;
        sum.system_ns += phase->usage.system_ns;
        sum.tracer_ns += phase->usage.tracer_ns;
        sum.faults += phase->usage.minor_faults + phase->usage.major_faults;
        sum.major_faults += phase->usage.major_faults;
        sum.sleeps += phase->usage.voluntary_switches;
        sum.preemptions += phase->usage.involuntary_switches;
        sum.cpu_unknown |= phase->usage.cpu_unknown;
        sum.faults_unknown |= phase->usage.faults_unknown;
    }
    return sum;
}

const struct phase *longest_phase(const struct operation *operation, enum phase_kind kind)
{
    const struct phase *longest = NULL;
    for (guint i = 0; i < operation->phases->len; i++) {
        const struct phase *phase = &g_array_index(operation->phases, struct phase, i);
        if (phase->kind == kind && (!longest || phase->duration_ns > longest->duration_ns))
            longest = phase;
    }
    return longest;
}

unsigned phase_sums(const struct operation *operation, struct phase_sum sums[PHASE_KINDS])
{
    const struct phase *longest[PHASE_KINDS];
    for (enum phase_kind kind = 0; kind < PHASE_KINDS; kind++)
        longest[kind] = longest_phase(operation, kind);

    unsigned count = 0;
    for (guint i = 0; i < operation->phases->len; i++) {
        const struct phase *phase = &g_array_index(operation->phases, struct phase, i);
        if (phase->kind < PHASE_KINDS && phase == longest[phase->kind])
            sums[count++] = phase_sum(operation, phase->kind);
    }
    return count;
}

int64_t phase_unaccounted_ns(const struct phase *phase)
{
    return phase->duration_ns - phase->traced_ns;
}

int64_t operation_unaccounted_ns(const struct operation *operation)
{
    int64_t left = operation->duration_ns;
    for (guint i = 0; i < operation->phases->len; i++)
        left -= g_array_index(operation->phases, struct phase, i).traced_ns;
    return MAX(left, 0);
}

int64_t operation_unexplained_ns(const struct operation *operation)
{
    int64_t left = operation_unaccounted_ns(operation);
    for (guint i = 0; i < operation->phases->len; i++) {
        const struct phase *phase = &g_array_index(operation->phases, struct phase, i);
        /* The driver may make calls between two copies, and those are traced. */
        if (phase->kind == PHASE_COPY)
            left -= MIN(phase->between_copies_ns, phase_unaccounted_ns(phase));
    }
    return MAX(left, 0);
}

int64_t operation_zero_ns(const struct operation *operation)
{
    int64_t copy_ns = phase_sum(operation, PHASE_COPY).duration_ns;
    return operation->store ? MIN(whole(operation->store->zero_ns), copy_ns) : 0;
}

const char *operation_driver(const struct operation *operation)
{
    if (!*operation->target->driver && operation->caller)
        return operation->caller->process->driver;
    return operation->target->driver;
}

GPtrArray *timeline_drivers(const struct timeline *timeline)
{
    GPtrArray *drivers = g_ptr_array_new();
    for (guint i = 0; i < timeline->processes->len; i++) {
        const char *driver = ((struct process *)timeline->processes->pdata[i])->driver;
        if (*driver && !g_ptr_array_find_with_equal_func(drivers, driver, g_str_equal, NULL))
            g_ptr_array_add(drivers, (void *)driver);
    }
    return drivers;
}

const char *timeline_other_kernel_module(const struct timeline *timeline)
{
    for (guint i = 0; i < timeline->processes->len; i++) {
        const struct process *process = timeline->processes->pdata[i];
        if (*process->kernel_module && !g_str_equal(process->kernel_module, process->driver))
            return process->kernel_module;
    }
    return "";
}

const struct phase *operation_last_phase(const struct operation *operation)
{
    const GArray *phases = operation->phases;
    return phases->len ? &g_array_index(phases, struct phase, phases->len - 1) : NULL;
}

bool operation_bytes_known(const struct operation *operation)
{
    if (operation->custom_storage)
        return operation->mapped_devices > 0;
    return operation->target_traced && !operation->conversation_unknown;
}

bool operation_target_went_away(const struct operation *operation)
{
    return operation->caller && operation->caller->target_went_away;
}

double operation_rate(const struct operation *operation)
{
    return rate_of(operation->bytes, operation->duration_ns);
}

double operation_copy_rate(const struct operation *operation)
{
    return rate_of(operation->bytes, phase_sum(operation, PHASE_COPY).duration_ns);
}

uint64_t operation_link_bytes(const struct operation *operation)
{
    uint64_t unsent_bytes = operation->store ? operation->store->unsent_bytes : 0;
    return operation->bytes - MIN(unsent_bytes, operation->bytes);
}

double operation_link_rate(const struct operation *operation)
{
    return rate_of(operation_link_bytes(operation), phase_sum(operation, PHASE_COPY).duration_ns);
}

bool operation_boost_stayed_out(const struct operation *operation)
{
    return operation->boost && operation->boost->state != BOOST_ON;
}

enum operation_status caller_status(const struct operation *operation)
{
    if (operation->custom_storage >= CUSTOM_STORAGE_MAPPED) /* `caller` is the first of two calls */
        return OPERATION_OK;
    return operation->caller->unfinished ? OPERATION_UNFINISHED : operation->status;
}

bool action_copies(enum action action)
{
    return action == ACTION_CHECKPOINT || action == ACTION_RESTORE;
}

bool operation_copied(const struct operation *operation)
{
    return action_copies(operation->action) && operation->status == OPERATION_OK &&
           !operation->start_missing && operation_bytes_known(operation) && operation->bytes > 0;
}

bool operation_had_nothing_to_copy(const struct operation *operation)
{
    return action_copies(operation->action) && operation->status == OPERATION_OK &&
           !operation->start_missing && operation_bytes_known(operation) && !operation->bytes &&
           !operation->staging_bytes && !operation->store;
}

bool operation_copied_by_driver(const struct operation *operation)
{
    return operation_copied(operation) && !operation->custom_storage;
}

double share_of(double part, double total)
{
    return total > 0 ? part / total : 0;
}

double rate_of(double bytes, double ns)
{
    return share_of(bytes * NS_PER_S, ns);
}

int64_t time_at(double bytes, double rate)
{
    return whole(share_of(bytes * NS_PER_S, rate));
}

int64_t whole(double value)
{
    const double most = 0x1p62;
    return isnan(value) ? 0 : llround(CLAMP(value, -most, most));
}

static int compare_int64(const void *a, const void *b)
{
    return ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

int64_t median(GArray *values)
{
    g_array_sort(values, compare_int64);
    return percentile(values, 50);
}

int64_t percentile(const GArray *sorted, unsigned percent)
{
    uint64_t rank = ((uint64_t)sorted->len * percent + 99) / 100;
    return rank ? g_array_index(sorted, int64_t, rank - 1) : 0;
}
