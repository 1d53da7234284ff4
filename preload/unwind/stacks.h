/* Stacks, where the unwinder can be had. A missing stack is better than a wait. */
#pragma once

#include "tracepoints/events.h"

/* Call this outside any operation, since it takes the loader's lock. */
void stacks_load(const char *private_dir);

/* Emits this thread's frames, less our own. */
void stacks_emit(struct event_origin origin, enum call_kind call, uint32_t subject);

/* True once for each kind of call, until the kinds are forgotten. */
bool stacks_is_new_kind(enum call_kind call, uint32_t subject);
void stacks_forget_kinds(void);
