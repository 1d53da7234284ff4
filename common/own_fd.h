#pragma once

#include <sys/types.h>

/* Opens a file of our own in the host: close-on-exec, and never in the place of a closed stream. */
int own_fd_open(const char *path, int flags);

/* The same, with the mode for a file that the flags create. */
int own_fd_create(const char *path, int flags, mode_t mode);
