#pragma once

#include "analysis/timeline/timeline.h"

/* Adds one of the operation's files, whose path must be the timeline's. */
void operation_add_store_file(struct operation *operation, const struct event_store *file);
