/* What came before an operation and after it, which tells one cause of a failure from another. */
#pragma once

#include "analysis/assemble/side.h"

/* Gives an exit to the operation that it cut short. Each operation has its target by now. */
void history_attach_exits(const GPtrArray *sides);

/* Fills in each operation's `history`. They are in order of time. */
void history_find(struct timeline *timeline);
