/* Whether a snapshot can be restored on this host. */
#pragma once

#include "control/job/job.h"
#include "control/snapshot/manifest.h"

/* The checks that need not wait for cuInit: the driver's version, files, pids and host memory. */
bool restore_check_host(struct job *job, const struct manifest *manifest, const char *snapshot,
                        GError **error);
