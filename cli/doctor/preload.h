#pragma once

#include "control/server/setup.h"

/* Whether the process has the preload, and then its sink; or else how it came to lose it. */
void check_preload(const struct process_stat *process, const GArray *mappings,
                   const struct setup *setup);
