#pragma once

#include "control/job/job.h"

/* Whether the ranks' bytes fit. `snapshot` is on the file system that takes a dump, or is NULL. */
bool suspend_has_space(struct job *job, const char *snapshot, GError **error);

/* Notes each file of the rank's latest checkpoint that is still in its store. */
void suspend_name_kept_files(const struct job *job, const struct rank *rank);
