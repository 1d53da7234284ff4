/* The last pass: from Unix times to times since the timeline's origin. */
#pragma once

#include "analysis/build/side.h"

/* The origin is the earliest start of a transition, an operation, its caller or their tracer. */
void move_to_origin(struct timeline *timeline, const GPtrArray *sides);

void move_origin_by(struct timeline *timeline, int64_t origin_ns);
void move_calls_by(GArray *calls, int64_t origin_ns);
void move_totals_by(GArray *totals, int64_t origin_ns);
