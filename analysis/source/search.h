/* Finds the spool files and CTF traces below a folder, at any depth. */
#pragma once

#include <stdint.h>

#include "common/error.h"

struct spool_file {
    char *path;
    uint64_t bytes;
};

/* Each list has its largest first, so that of two copies the fuller one is read first. */
struct sources {
    GArray *spools;    /* struct spool_file */
    GPtrArray *traces; /* of GPtrArray of struct ctf_chunk *, one array for each UUID */
    unsigned foreign_traces;
    unsigned empty_traces;
};

/* `sources` starts zeroed, and needs sources_clear() also after a failure. */
bool sources_find(const char *folder, struct sources *sources, GPtrArray *warnings, GError **error);
void sources_clear(struct sources *sources);
