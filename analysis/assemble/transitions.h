#pragma once

#include "analysis/assemble/side.h"

/* Makes each transition whole. The sides and the timeline's operations are in order of time. */
void transitions_assemble(struct timeline *timeline, const GPtrArray *sides);
