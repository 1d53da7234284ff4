/* The same few stacks come with every operation, so the timeline keeps each once. */
#pragma once

#include "analysis/timeline/timeline.h"

/* The stack with one more frame, or the same if that is not its next. An empty stack is NULL. */
GArray *stacks_extend(struct timeline *timeline, GArray *stack,
                      const struct event_stack_frame *frame);
