/* Counts the processes on this host that are in a boosted operation now. */
#pragma once

#include <stdint.h>

enum ranks_resource {
    RANKS_CPUS,
    RANKS_QUOTA,
    RANKS_RESOURCES,
};

/* Names the file that holds the locks. All the processes must be able to read that same file. */
void ranks_use_file(const char *path);

/* Processes with the same number for a resource share it. */
void ranks_join(uint32_t cpus, uint32_t quota);
void ranks_leave(void);

/* The fd of that file, which is open from joining to leaving; otherwise -1. */
int ranks_fd(void);

/* How many processes share the resource. This process counts, so it is at least 1. */
unsigned ranks_sharing(enum ranks_resource resource);
