/* From whatever folder the user has to a timeline. */
#pragma once

#include "analysis/timeline/selection.h"

enum load_detail {
    LOAD_TOTALS,       /* each phase's totals and the slowest calls: operation_calls() is empty */
    LOAD_CALLS,        /* also every call, for an export; a trace with too many is refused */
    LOAD_RECENT_CALLS, /* the same with no such limit, for a view that draws only the latest */
};

/*
 * `folder` is `record`'s, an LTTng session's at any depth, or a spool. It is never changed. Of a
 * spool, little more is read than is selected. It fails if that is nothing.
 */
struct timeline *timeline_load(const char *folder, enum load_detail detail,
                               struct selection selection, GError **error);
