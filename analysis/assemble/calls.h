/* Pairs the begins and ends of libcuda's calls, thread by thread, and adds them up by phase. */
#pragma once

#include "analysis/assemble/target_side.h"

void calls_init(struct target_side *target, struct spill *spill, bool keep_calls);
void calls_clear(struct target_side *target);

/* Takes ioctl_*, mapping_*, file_* and copy_* events, whose texts must be the timeline's. */
void calls_take(struct target_side *target, const struct event *event);

/* The total that a frame of this thread belongs to, or NULL. */
struct call_total *calls_total_for_frame(struct target_side *target, const struct event *frame);

/* Counts the calls that never ended, and moves calls and totals to the spill. Acts only once. */
void calls_finish(struct target_side *target);
