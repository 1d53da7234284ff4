/* Finds the spool files and CTF traces below a folder, at any depth. */
#pragma once

#include <stdint.h>

#include "common/error.h"

struct spool_file {
    char *path;
    uint64_t bytes;
    uint64_t device, inode;
    int64_t modified_ns; /* a Unix time */
};

/* Each list has its largest first, so that of two copies the fuller one is read first. */
struct sources {
    GArray *spools;    /* struct spool_file */
    GPtrArray *traces; /* of GPtrArray of struct ctf_chunk *, one array for each UUID */
    unsigned foreign_traces;
    unsigned empty_traces;
    char *archive; /* the path of the first archive that was passed over */

    /* The most recently written file or folder that may hold events and cannot be read. */
    char *unread;            /* its warning, or NULL if there is no such file */
    int64_t unread_until_ns; /* a Unix time, or INT64_MAX if nothing dates it */
};

/* `sources` starts zeroed, and needs sources_clear() also after a failure. */
bool sources_find(const char *folder, struct sources *sources, GPtrArray *warnings, GError **error);
void sources_clear(struct sources *sources);

/* The spool files alone: struct spool_file. `is_whole` says whether every folder could be read. */
GArray *spools_find(const char *folder, GPtrArray *warnings, bool *is_whole);
