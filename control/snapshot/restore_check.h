/* Whether a snapshot can be restored on this host. */
#pragma once

#include "control/job/job.h"
#include "control/snapshot/manifest.h"

/* The checks that need not wait for cuInit: the driver's version, files, pids and host memory. */
bool restore_check_host(struct job *job, const struct manifest *manifest, const char *snapshot,
                        GError **error);

/* Finds a GPU for each that the server was on, sets the job's map, and checks the free memory. */
bool restore_check_gpus(struct job *job, const struct manifest *manifest, const struct gpus *here,
                        GError **error);
