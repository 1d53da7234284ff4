#include "analysis/timeline/origin.h"

static void shift_calls(struct call *calls, unsigned count, int64_t origin_ns)
{
    for (unsigned i = 0; i < count; i++)
        if (calls[i].start_ns)
            calls[i].start_ns -= origin_ns;
}

void move_calls_by(GArray *calls, int64_t origin_ns)
{
    shift_calls((struct call *)calls->data, calls->len, origin_ns);
}

void move_totals_by(GArray *totals, int64_t origin_ns)
{
    for (unsigned i = 0; i < totals->len; i++) {
        struct call_total *total = &g_array_index(totals, struct call_total, i);
        if (total->stack)
            total->stack_start_ns -= origin_ns;
    }
}

static void shift_phase(struct phase *phase, int64_t origin_ns)
{
    phase->start_ns -= origin_ns;
    move_totals_by(phase->totals, origin_ns);
}

static void shift_operation(struct operation *operation, int64_t origin_ns)
{
    operation->start_ns -= origin_ns;
    if (operation->caller)
        operation->caller->start_ns -= origin_ns;
    for (unsigned i = 0; i < operation->phases->len; i++)
        shift_phase(&g_array_index(operation->phases, struct phase, i), origin_ns);

    move_calls_by(operation->calls, origin_ns);
    move_calls_by(operation->slowest_calls, origin_ns);
    shift_calls(&operation->first_failure, 1, origin_ns);
    shift_calls(&operation->last_call, 1, origin_ns);
}

static void shift_transition(struct transition *transition, int64_t origin_ns)
{
    transition->start_ns -= origin_ns;
    for (unsigned i = 0; i < transition->stages->len; i++)
        g_array_index(transition->stages, struct stage, i).start_ns -= origin_ns;
}

void move_origin_by(struct timeline *timeline, int64_t origin_ns)
{
    timeline->origin_unix_ns += origin_ns;
    for (unsigned i = 0; i < timeline->transitions->len; i++)
        shift_transition(timeline->transitions->pdata[i], origin_ns);
    for (unsigned i = 0; i < timeline->operations->len; i++)
        shift_operation(timeline->operations->pdata[i], origin_ns);
}
