/* Copying between open files, in the kernel. On failure errno is set. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Writes the bytes from `start` to `end` of one file at the position of the other. */
bool copy_range(int from, off_t start, off_t end, int to);

/*
 * Copies the whole file, with its holes. `go_on` may be NULL; it is asked every few MB, and can
 * cancel.
 */
bool copy_sparse(int from, int to, bool (*go_on)(void *data), void *data);
