/* Each phase's totals and the slowest calls. They are kept even when single calls are not. */
#pragma once

#include "analysis/timeline/timeline.h"

/* `totals` is one phase's array of struct call_total. NULL if it has no such total yet. */
struct call_total *totals_find(const GArray *totals, enum call_kind kind, uint32_t subject);

void totals_add(struct phase *phase, GArray *totals, const struct call *call);

/* Adds a run of copies. No time of the phase grows beyond `elapsed_ns`, its duration so far. */
void totals_add_run(struct phase *phase, GArray *totals, const struct event_copy_run *run,
                    int64_t elapsed_ns);

void totals_sort(GArray *totals);

void slowest_calls_add(GArray *slowest, const struct call *call);
