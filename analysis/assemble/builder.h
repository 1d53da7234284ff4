/* From events to a timeline: sorts them into sides, and at the end joins the sides. */
#pragma once

#include "analysis/assemble/load.h"

struct builder *builder_new(struct timeline *timeline, enum load_detail detail);
void builder_free(struct builder *builder);

/* An event_handler, whose context is the builder. */
void builder_take(void *builder, const struct event *event, int64_t unix_ns);

void builder_finish(struct builder *builder);

/* struct side *: after builder_finish(), in order of time. */
const GPtrArray *builder_sides(const struct builder *builder);
