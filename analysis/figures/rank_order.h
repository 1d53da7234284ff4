/* How the ranks of one round shared the time, and whom the others waited for. */
#pragma once

#include "analysis/figures/ranks.h"

/* Fills in the group from `most_at_once` on. */
void rank_group_judge(struct rank_group *group);
