/*
 * Which failed call explains an operation. The driver also makes calls that are meant to fail: it
 * asks for features and files that may not be there, and goes on without them.
 */
#pragma once

#include "analysis/timeline/timeline.h"

/* Appends the call to `failures` (struct call) if it failed, and none of its sort is there. */
void failures_note(GArray *failures, const struct call *call);

/* The first that is not `harmless`, as those of successful operations are; or NULL. */
const struct call *failures_pick(const GArray *failures, const GArray *harmless);
