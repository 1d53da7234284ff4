/* Counts the processes on this host that are in a boosted operation now. */
#pragma once

#include <stdint.h>

enum ranks_resource {
    RANKS_CPUS,
    RANKS_QUOTA,
    RANKS_RESOURCES,
};

/* Any file that all of them can read and see as the same one. */
void ranks_use_file(const char *path);

/* Processes with the same number for a resource share it. */
void ranks_join(uint32_t cpus, uint32_t quota);
void ranks_leave(void);

/* Held from joining to leaving, and otherwise -1. */
int ranks_fd(void);

/* With this process, so at least 1. */
unsigned ranks_sharing(enum ranks_resource resource);
