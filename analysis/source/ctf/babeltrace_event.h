/* Turns Babeltrace's events into ours. Fields are found by name, so old and new traces both fit. */
#pragma once

#include <babeltrace2/babeltrace.h>
#include <glib.h>

#include "tracepoints/events.h"

/* Remembers where each class of event has its fields. */
struct layouts *babeltrace_layouts_new(void);
void babeltrace_layouts_free(struct layouts *layouts);

/*
 * False for another provider's event, or a later version's. Only the event's own fields are set,
 * and its texts point into `from`.
 */
bool babeltrace_decode(struct layouts *layouts, const bt_event *from, struct event *event);
