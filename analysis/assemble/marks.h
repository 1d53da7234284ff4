#pragma once

#include "analysis/assemble/side.h"

/* Makes transitions of the marks, and their stages, untiled. `sides` is in order of time. */
void marks_assemble(struct timeline *timeline, const GPtrArray *sides);

/* Whether it is one of CRIU's hooks or of ckscope's stages, and so not a name that a user chose. */
bool marks_know_name(const char *name);
