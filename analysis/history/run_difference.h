/* What differs between two runs of a trend, besides their times. */
#pragma once

#include "analysis/history/trends.h"

/* Clauses with semicolons between, or ""; for g_free(). */
char *describe_run_difference(const struct run *before, const struct run *after);
