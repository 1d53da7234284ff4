#include "analysis/assemble/totals.h"

#include "analysis/assemble/failures.h"
#include "common/units.h"

#define SLOWEST_CALLS 10

struct call_total *totals_find(const GArray *totals, enum call_kind kind, uint32_t subject)
{
    for (unsigned i = totals->len; i-- > 0;) {
        struct call_total *total = &g_array_index(totals, struct call_total, i);
        if (total->kind == kind && total->subject == subject)
            return total;
    }
    return NULL;
}

/* The sums that findings need stay in the phase, so that no finding has to read the spill. */
static void sum_up(struct phase *phase, const struct call_total *more)
{
    phase->calls += more->count;
    int64_t *part = NULL;
    if (more->kind == CALL_STORE_OPEN || more->kind == CALL_STORE_CLOSE)
        part = &phase->store_ns;
    else if (more->kind == CALL_BOOST_END)
        part = &phase->boost_ns;
    else if (more->kind == CALL_READ_MAPS)
        part = &phase->maps_ns;
    if (part)
        *part += MIN(more->duration_ns, INT64_MAX - *part);
}

static void add(struct phase *phase, GArray *totals, struct call_total more)
{
    sum_up(phase, &more);
    struct call_total *total = totals_find(totals, more.kind, more.subject);
    if (!total) {
        g_array_append_val(totals, more);
        return;
    }
    total->count += more.count;
    total->failures += more.failures;
    total->bytes += more.bytes;
    total->duration_ns += MIN(more.duration_ns, INT64_MAX - total->duration_ns);
    total->longest_ns = MAX(total->longest_ns, more.longest_ns);
}

void totals_add(struct phase *phase, GArray *totals, const struct call *call)
{
    add(phase, totals,
        (struct call_total){.kind = call->kind,
                            .subject = call->subject,
                            .count = 1,
                            .failures = call_failed(call),
                            .bytes = call->bytes,
                            .duration_ns = call->duration_ns,
                            .longest_ns = call->duration_ns});
}

static void grow(int64_t *ns, uint64_t more_ns, int64_t most_ns)
{
    *ns += MIN(more_ns, (uint64_t)MAX(most_ns - *ns, 0));
}

void totals_add_run(struct phase *phase, GArray *totals, const struct event_copy_run *run,
                    int64_t elapsed_ns)
{
    add(phase, totals,
        (struct call_total){.kind = run->call,
                            .count = run->copies,
                            .bytes = run->bytes,
                            .duration_ns = MIN(run->copy_ns, INT64_MAX),
                            .longest_ns = MIN(run->longest_ns, (uint64_t)elapsed_ns)});
    grow(&phase->memcpy_ns, run->covered_ns, elapsed_ns);
    grow(&phase->traced_ns, run->covered_ns, elapsed_ns);
    grow(&phase->between_copies_ns, run->between_ns, elapsed_ns);
    phase->copy_threads = MAX(phase->copy_threads, run->threads);
}

static int longest_first(const void *a, const void *b)
{
    const struct call_total *left = a, *right = b;
    return ORDER(right->duration_ns, left->duration_ns);
}

void totals_sort(GArray *totals)
{
    g_array_sort(totals, longest_first);
}

void slowest_calls_add(GArray *slowest, const struct call *call)
{
    unsigned rank = slowest->len;
    while (rank && g_array_index(slowest, struct call, rank - 1).duration_ns < call->duration_ns)
        rank--;
    if (rank == SLOWEST_CALLS)
        return;
    g_array_insert_vals(slowest, rank, call, 1);
    g_array_set_size(slowest, MIN(slowest->len, SLOWEST_CALLS));
}
