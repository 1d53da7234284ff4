#include "analysis/assemble/call_budget.h"

#include "common/units.h"

/* The operations of a long trace need most of the memory themselves. */
#define MOST_CALLS 2000000
#define MOST_CALLS_OF_LONG_TRACE 100000
#define LONG_TRACE_OPERATIONS 2000

#define EVENTS_BETWEEN_CHECKS 50000

struct call_budget {
    GPtrArray *keepers; /* struct side *: those that still keep their calls */
    unsigned operations;
    unsigned events;
    int64_t forgotten_until_ns;
};

struct call_budget *call_budget_new(void)
{
    struct call_budget *budget = g_new(struct call_budget, 1);
    *budget = (struct call_budget){.keepers = g_ptr_array_new(), .forgotten_until_ns = INT64_MIN};
    return budget;
}

void call_budget_free(struct call_budget *budget)
{
    g_ptr_array_unref(budget->keepers);
    g_free(budget);
}

void call_budget_add(struct call_budget *budget, struct side *side)
{
    g_ptr_array_add(budget->keepers, side);
    budget->operations++;
}

void call_budget_count(struct call_budget *budget)
{
    if (++budget->events % EVENTS_BETWEEN_CHECKS == 0)
        call_budget_enforce(budget);
}

static int latest_first(const void *a, const void *b)
{
    return ORDER((*(struct side *const *)b)->first_ns, (*(struct side *const *)a)->first_ns);
}

static void forget_calls(struct call_budget *budget, const struct side *side)
{
    array_release(side->target->operation->calls);
    side->target->keep_calls = false;
    budget->forgotten_until_ns = MAX(budget->forgotten_until_ns, side->first_ns);
}

void call_budget_enforce(struct call_budget *budget)
{
    size_t most =
        budget->operations > LONG_TRACE_OPERATIONS ? MOST_CALLS_OF_LONG_TRACE : MOST_CALLS;
    size_t calls = 0;
    guint kept = 0;
    g_ptr_array_sort(budget->keepers, latest_first);
    for (guint i = 0; i < budget->keepers->len; i++) {
        struct side *side = budget->keepers->pdata[i];
        calls += side->target->operation->calls->len;
        if (calls <= most && side->first_ns > budget->forgotten_until_ns)
            budget->keepers->pdata[kept++] = side;
        else
            forget_calls(budget, side);
    }
    g_ptr_array_set_size(budget->keepers, kept);
}
