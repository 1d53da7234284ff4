/* What the environment says of the server that this process is part of: labels, rank and job. */
#pragma once

#include "tracepoints/events.h"

/* Reads CKSCOPE_LABELS. */
void naming_configure(void);

/*
 * Reads a launcher's variables, which a worker may set for itself until it starts CUDA. Call it
 * only where the driver reads the environment too: another thread's setenv() may move that.
 */
void naming_read_rank(void);

/* Sets the fields from `labels` to `process_group`. */
void naming_describe(struct event_process *process);
