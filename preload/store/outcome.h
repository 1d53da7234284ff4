/* What became of a buffer in an operation: its event, and one line on stderr if all is not well. */
#pragma once

#include "preload/store/buffer.h"

struct event_store outcome_of(const struct stored_buffer *buffer);

void outcome_tell(const struct event_store *outcome);
void outcome_warn(const struct event_store *outcome);

/* Ends the process, since the driver cannot be stopped and would go on with wrong bytes. */
_Noreturn void outcome_end_host(const struct stored_buffer *buffer, enum store_problem problem);
