#pragma once

#include "analysis/assemble/side.h"

/* Makes each operation with custom storage last until its caller has completed it. */
void custom_storage_assemble(struct timeline *timeline, const GPtrArray *sides);
