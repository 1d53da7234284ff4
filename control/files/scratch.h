/* Temporary folders. */
#pragma once

#include "common/error.h"

/* In TMPDIR, or in /tmp where that fails or the path would be longer than `longest`. */
char *scratch_create(size_t longest, GError **error);

/* With everything in it. Links are not followed. */
void scratch_remove(const char *folder);
