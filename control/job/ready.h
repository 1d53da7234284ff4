#pragma once

#include "control/job/job.h"

/* The stage `ready`: runs the user's --ready command, if there is one, until it succeeds. */
bool ready_await(struct job *job, GError **error);
