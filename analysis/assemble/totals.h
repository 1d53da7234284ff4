/* What is kept of calls even where the calls are not: a phase's totals, and the slowest few. */
#pragma once

#include "analysis/timeline/timeline.h"

/* NULL if the phase has none yet. */
struct call_total *totals_find(const struct phase *phase, enum call_kind kind, uint32_t subject);

void totals_add(struct phase *phase, const struct call *call);

/* Also adds to the phase's times, none of which grows beyond `elapsed_ns`, its own so far. */
void totals_add_run(struct phase *phase, const struct event_copy_run *run, int64_t elapsed_ns);

void totals_sort(struct phase *phase);

void slowest_calls_add(GArray *slowest, const struct call *call);
