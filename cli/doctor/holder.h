/* Which process holds the GPU, when the one that the user named does not. */
#pragma once

#include "control/server/setup.h"

/* Our pid for a CUDA process that has that one in its own pid namespace, or 0. */
pid_t find_in_container(pid_t inner_pid);

/* For a process without the driver's thread. */
void explain_other_holder(const struct process_stat *process, const struct setup *setup);
