/* Moves a timeline's origin, and with it every time that counts from there. */
#pragma once

#include "analysis/timeline/timeline.h"

void move_origin_by(struct timeline *timeline, int64_t origin_ns);
void move_calls_by(GArray *calls, int64_t origin_ns);
void move_totals_by(GArray *totals, int64_t origin_ns);
