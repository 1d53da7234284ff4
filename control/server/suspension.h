/*
 * What `suspend` leaves for `resume`. A checkpointed process no longer shows which GPUs it was on,
 * or who checkpointed it. So each has a small JSON file, named by its pid and start time, in
 * /run/ckscope or the user's runtime folder:
 *
 *     {"staged_bytes": N, "gpu_memory": [{"uuid": "GPU-...", "bytes": N}], "store_files": [ID],
 *      "dumps": N, "stops": N}
 *
 * It counts only while the staged bytes and the files are still those. Nothing depends on it:
 * without one, the memory is estimated, and only the files of a plain swap go, which the rank
 * deletes itself. The same holds for the files once the rank may have been dumped.
 */
#pragma once

#include "control/server/server.h"

void suspension_save(const struct rank *rank);

/* Call this after rank_read_checkpoint(). */
void suspension_load(struct rank *rank);

void suspension_forget(const struct rank *rank);
