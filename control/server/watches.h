#pragma once

#include "common/error.h"

/*
 * Adds to `paths` what an inotify fd watches, given its fdinfo. The kernel names only the inodes.
 * An inode that cannot be found is left out.
 */
void watches_find(const char *info, GPtrArray *paths);
