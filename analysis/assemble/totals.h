/* What is kept of calls even where the calls are not: a phase's totals, and the slowest few. */
#pragma once

#include "analysis/timeline/timeline.h"

/* `totals` is one phase's array of struct call_total. NULL if it has no such total yet. */
struct call_total *totals_find(const GArray *totals, enum call_kind kind, uint32_t subject);

void totals_add(struct phase *phase, GArray *totals, const struct call *call);

/* Also adds to the phase's times, none of which grows beyond `elapsed_ns`, its own so far. */
void totals_add_run(struct phase *phase, GArray *totals, const struct event_copy_run *run,
                    int64_t elapsed_ns);

void totals_sort(GArray *totals);

void slowest_calls_add(GArray *slowest, const struct call *call);
