#pragma once

#include "analysis/assemble/side.h"

/* Makes each operation whole from its one or two sides, which are joined and in order of time. */
void operations_assemble(struct timeline *timeline, const GPtrArray *sides);
