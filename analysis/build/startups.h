#pragma once

#include "analysis/build/side.h"

/* Gives each operation's caller the time that went into starting and querying before it. */
void startups_find(const GPtrArray *sides);
