/* Tries the store's system calls on a small nameless file in the store's folder. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/*
 * Creates the trial file in the folder `path`. It uses the rights of process `pid` where we may
 * take them on, and our own if `pid` is 0. Returns the fd, or -1 with errno set.
 */
int store_trial_create(const char *path, pid_t pid);

enum huge_pages {
    HUGE_PAGES_NONE, /* with errno set */
    HUGE_PAGES_NOT_MAPPED,
    HUGE_PAGES_AT_FAULT,
    HUGE_PAGES_BY_COLLAPSE,
};

/* For a file on tmpfs. */
enum huge_pages store_trial_huge_pages(int file);

/* Whether a page can be written and read with O_DIRECT. If not, errno says why. */
bool store_trial_direct_io(int file);
