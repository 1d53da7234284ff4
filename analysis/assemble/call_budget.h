/* Bounds the calls that are kept in memory, by forgetting those of the oldest operations. */
#pragma once

#include "analysis/assemble/side.h"

struct call_budget *call_budget_new(void);
void call_budget_free(struct call_budget *budget);

/* Takes each side once, when it has become a target. */
void call_budget_add(struct call_budget *budget, struct side *side);

/* Counts one event of a call, and now and then enforces the budget. */
void call_budget_count(struct call_budget *budget);

/* What is left does not depend on the order in which the events came. */
void call_budget_enforce(struct call_budget *budget);
