/* Which GPUs of this host a snapshot comes back on. */
#pragma once

#include "control/job/job.h"
#include "control/snapshot/manifest.h"

/* Finds a GPU for each that the server had, sets the job's map, and checks the free memory. */
bool restore_check_gpus(struct job *job, const struct manifest *manifest, const struct gpus *here,
                        GError **error);
