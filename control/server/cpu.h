/* The CPU's instructions. Libraries choose among them as they start, and never look again. */
#pragma once

#include "common/error.h"

/* The instructions' names in /proc/cpuinfo. */
char **cpu_features(void);

bool cpu_has_features(char **needed, GError **error);
