/* Makes a folder with its parents, in a way that can be taken back. */
#pragma once

#include <glib.h>

/* Returns those that were missing, outermost first. On failure, none is left and errno is set. */
GPtrArray *new_folders_make(const char *path);

/* Removes those that are still empty. */
void new_folders_take_back(const GPtrArray *made);
