#pragma once

#include <sys/types.h>

/* Opens a file of our own in the host: close-on-exec, and never in the place of a closed stream. */
int own_fd_open(const char *path, int flags);

/* The same, with the mode for a file that the flags create. */
int own_fd_create(const char *path, int flags, mode_t mode);

/*
 * Moves the fd to a number that no dup2() of the host's is likely to hit. Returns the new number,
 * or `fd` if that is -1 or cannot be moved. In a process with threads the first move takes some 10
 * ms, as the kernel enlarges its table of fds.
 */
int own_fd_move_high(int fd);
