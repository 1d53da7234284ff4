/* Counts a trace's events against the limits on what one command holds in memory. */
#pragma once

#include "common/error.h"
#include "tracepoints/events.h"

#define MOST_OPERATIONS 500000
#define MOST_KEPT_CALLS 50000000

/* All but `keeps_calls` starts as zero. */
struct census {
    bool keeps_calls;
    uint64_t targets, callers, others, calls;
};

/* Counts one event. Fails once a limit is exceeded. */
bool census_count(struct census *census, unsigned event_id, GError **error);

/* Counts a spool file's events from `offset` on. That is many times faster than reading them. */
bool census_count_file(struct census *census, const char *path, uint64_t offset, GError **error);

/* Whether a spool of that size could exceed a limit. */
bool census_is_needed(uint64_t bytes);
