/* An RM free has no size, so each allocation's is remembered by its client and handle. */
#pragma once

#include "analysis/assemble/side.h"

GHashTable *allocations_new(void);

/* Remembers an allocation. For a free, it fills in `bytes` if the allocation was traced. */
void allocations_track(GHashTable *allocations, const struct side *side,
                       struct event_ioctl_end *end);
