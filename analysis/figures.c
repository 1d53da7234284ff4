#include "analysis/figures.h"

#include <math.h>

#include "common/units.h"

/* The driver's DMA reaches some 85% of a pinned copy's rate, and less of the nominal one. */
#define LINK_BOUND_SHARE 0.7
#define FAULT_BOUND_SHARE 0.3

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
    if (!boost || boost->state != BOOST_ON)
        return MODE_STOCK;
    bool kept = operation->action == ACTION_RESTORE ? boost->kept_bytes > 0 : boost->reused;
    return kept ? MODE_BOOST_KEPT : MODE_BOOST;
}

const char *mode_name(enum mode mode)
{
    return (const char *[]){"stock", "boost", "boost_kept"}[mode];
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
        for (guint j = 0; j < phase->totals->len; j++)
            sum.calls += g_array_index(phase->totals, struct call_total, j).count;
        if (!phase->finished)
            continue;
        sum.user_ns += phase->usage.user_ns;
        sum.system_ns += phase->usage.system_ns;
        sum.tracer_ns += phase->usage.tracer_ns;
        sum.faults += phase->usage.minor_faults + phase->usage.major_faults;
        sum.preemptions += phase->usage.involuntary_switches;
    }
    return sum;
}

/* Of the phases of its kind; the first of equals. */
static bool is_longest(const GArray *phases, guint index)
{
    const struct phase *phase = &g_array_index(phases, struct phase, index);
    for (guint i = 0; i < phases->len; i++) {
        const struct phase *other = &g_array_index(phases, struct phase, i);
        if (other->kind == phase->kind && other->duration_ns + (i < index) > phase->duration_ns)
            return false;
    }
    return true;
}

unsigned phase_sums(const struct operation *operation, struct phase_sum sums[PHASE_KINDS])
{
    unsigned count = 0;
    for (guint i = 0; i < operation->phases->len; i++) {
        enum phase_kind kind = g_array_index(operation->phases, struct phase, i).kind;
        if (kind < PHASE_KINDS && is_longest(operation->phases, i))
            sums[count++] = phase_sum(operation, kind);
    }
    return count;
}

enum copy_limit operation_copy_limit(const struct timeline *timeline,
                                     const struct operation *operation)
{
    struct phase_sum copy = phase_sum(operation, PHASE_COPY);
    double rate = rate_of(operation->bytes, copy.duration_ns);
    if (share_of(rate, operation_link(timeline, operation).rate) >= LINK_BOUND_SHARE)
        return COPY_LIMIT_LINK;
    if (operation->boost &&
        share_of(operation->boost->fault_wait_ns, copy.duration_ns) >= FAULT_BOUND_SHARE)
        return COPY_LIMIT_PAGE_FAULTS;
    return copy.between_copies_ns > copy.memcpy_ns ? COPY_LIMIT_GPU : COPY_LIMIT_CPU;
}

const char *copy_limit_name(enum copy_limit limit)
{
    return (const char *[]){"link", "page_faults", "cpu", "gpu"}[limit];
}

int64_t operation_unaccounted_ns(const struct operation *operation)
{
    int64_t left = operation->duration_ns;
    for (guint i = 0; i < operation->phases->len; i++)
        left -= g_array_index(operation->phases, struct phase, i).traced_ns;
    return MAX(left, 0);
}

int64_t operation_end_ns(const struct operation *operation)
{
    return operation->start_ns + operation->duration_ns;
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

const struct phase *operation_last_phase(const struct operation *operation)
{
    const GArray *phases = operation->phases;
    return phases->len ? &g_array_index(phases, struct phase, phases->len - 1) : NULL;
}

bool operation_bytes_known(const struct operation *operation)
{
    return operation->target_traced && !operation->conversation_unknown;
}

bool operation_target_went_away(const struct operation *operation)
{
    return operation->caller && operation->caller->target_went_away;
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
    return values->len ? g_array_index(values, int64_t, (values->len - 1) / 2) : 0;
}
