/*
 * The end of the graph: merges a source's streams by time. Babeltrace's own muxer would give up on
 * every stream as soon as one of them is broken.
 */
#pragma once

#include <babeltrace2/babeltrace.h>

#include "analysis/source/ctf/babeltrace.h"

/* Adds the sink and connects it to each of the source's ports. */
bool babeltrace_add_sink(bt_graph *graph, const bt_component_source *source,
                         const struct babeltrace_listener *listener);
