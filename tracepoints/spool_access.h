/* Who may read a spool file that root has made. */
#pragma once

#include <stdbool.h>

/*
 * Root's umask must not close a spool to its users. So where it has closed the new file `path`,
 * open as `fd`, the folder's owner gets the file, and a group that may write there may read it.
 * Our own commands also let all read where all may write; a program with the preload does not.
 */
void spool_access_grant(int fd, const char *path, bool is_preloaded);
