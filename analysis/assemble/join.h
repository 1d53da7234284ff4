#pragma once

#include "analysis/assemble/side.h"

/* Sets the `partner` of each target and caller that has one. `sides` is in order of time. */
void join_sides(const GPtrArray *sides);
