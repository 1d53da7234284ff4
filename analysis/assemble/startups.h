#pragma once

#include "analysis/assemble/side.h"

/* Gives each operation's caller the time that went into starting it, and the tools that asked
 * around it. */
void startups_find(const GPtrArray *sides);
