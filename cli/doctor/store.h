/* Whether the store's folder is fit: rights, kind, room, and huge pages or direct I/O. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/*
 * Checks `named`, or else the CKSCOPE_STORE of `pid`, or ours if that is 0. Without one it prints
 * nothing. Returns whether checkpoints go to a disk, and so need next to no host memory.
 */
bool check_store(const char *named, pid_t pid);
