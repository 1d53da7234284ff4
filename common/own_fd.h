/* The fds that the preload holds in a host. preload/hooks/close.c hides them from the host's
 * close(). */
#pragma once

#include <sys/types.h>

/* Like open(), but close-on-exec, and never 0, 1 or 2, even if the host has closed those. */
int own_fd_open(const char *path, int flags);

/* The same, with the mode for a file that the flags create. */
int own_fd_create(const char *path, int flags, mode_t mode);

/*
 * Moves the fd to a number that no dup2() of the host's is likely to hit. Returns the new number,
 * or `fd` if that is -1 or cannot be moved.
 */
int own_fd_move_high(int fd);

/*
 * Has the kernel enlarge its table of fds now, and not in the first move. In a process with threads
 * that takes some 10 ms.
 */
void own_fd_prepare_high(void);
