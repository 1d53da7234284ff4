/* From whatever folder the user has to a timeline. */
#pragma once

#include "analysis/timeline/selection.h"

enum load_detail {
    LOAD_TOTALS,       /* memory does not grow with the number of calls */
    LOAD_CALLS,        /* every call, for renderers that draw them */
    LOAD_RECENT_CALLS, /* those of as many of the latest operations as a budget allows */
};

/*
 * `folder` is `record`'s, an LTTng session's at any depth, or a spool. It is never changed. Of a
 * spool, little more is read than is selected. It fails if that is nothing.
 */
struct timeline *timeline_load(const char *folder, enum load_detail detail,
                               struct selection selection, GError **error);
