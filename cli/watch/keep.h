/* Bounds a spool by deleting its oldest files, once they are counted and have no writer. */
#pragma once

#include "analysis/live/metrics.h"
#include "cli/watch/writers.h"

/*
 * Sets the state's `files` and `bytes`, after deleting what its `limit_bytes` asks for. A trace
 * that was saved below the folder is neither deleted nor counted.
 */
void keep_within_limit(const char *folder, struct follower *follower, struct writers *writers,
                       struct spool_state *state);
