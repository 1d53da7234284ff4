/* Loads a timeline from any folder that holds a trace. */
#pragma once

#include "analysis/timeline/selection.h"

enum load_detail {
    LOAD_TOTALS,       /* each phase's totals and the slowest calls: operation_calls() is empty */
    LOAD_CALLS,        /* also every call, for an export; a trace with too many is refused */
    LOAD_RECENT_CALLS, /* the same with no such limit, for a view that draws only the latest */
};

/*
 * `folder` is `record`'s, an LTTng session's at any depth, or a spool. It is never changed. Little
 * more of a spool is read than is selected. Loading fails if nothing is selected.
 */
struct timeline *timeline_load(const char *folder, enum load_detail detail,
                               struct selection selection, GError **error);
