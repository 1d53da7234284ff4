#pragma once

#include "control/job/job.h"

/* Suspends the server and has CRIU dump it. With `only_checks`, just fills the job's obstacles. */
bool job_snapshot(struct job *job, GError **error);
