/* What every view says of a round of ranks. */
#pragma once

#include "analysis/describe/describe.h"
#include "analysis/figures/ranks.h"

/* The checkpoint of 2 ranks, at once: 472 ms of wall time for 1.24 GB, 2.63 GB/s */
struct short_text describe_rank_group(const struct rank_group *group);
