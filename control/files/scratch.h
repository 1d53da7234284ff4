/* Temporary folders, and folders that are yet to be made. */
#pragma once

#include "common/error.h"

/*
 * Makes a folder in TMPDIR, or in /tmp where that fails or the path would be longer than `longest`.
 */
char *scratch_create(size_t longest, GError **error);

/* The nearest folder above an absolute path that exists. */
char *nearest_existing_parent(const char *path);

/* Removes the folder with everything in it. Links are not followed. */
void scratch_remove(const char *folder);
