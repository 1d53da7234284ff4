#pragma once

#include "control/job/job.h"

/* Whether the ranks can be checkpointed. `snapshot` is a folder that is to take a dump, or NULL. */
bool suspend_check(struct job *job, const char *snapshot, GError **error);
