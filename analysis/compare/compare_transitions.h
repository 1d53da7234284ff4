#pragma once

#include "analysis/compare/compare.h"

/* Moves the series that have a counterpart out of the two lists, and returns their pairs. */
GArray *transitions_pair_up(struct comparison *comparison);
