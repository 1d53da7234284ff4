/*
 * Which failed call explains an operation. The driver also makes calls that are meant to fail: it
 * asks for features and files that may not be there, and goes on without them.
 */
#pragma once

#include "analysis/timeline/timeline.h"

/* Appends the call to `failures` (struct call) if it failed in a way that is not yet listed. */
void failures_note(GArray *failures, const struct call *call);

/* The first failure that is not in `harmless`, the failures of successful operations; or NULL. */
const struct call *failures_pick(const GArray *failures, const GArray *harmless);
