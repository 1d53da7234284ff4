#pragma once

#include "analysis/build/side.h"

/* Sets the `partner` of each target and caller that has one. `sides` is in order of time. */
void join_sides(const GPtrArray *sides);
