/*
 * Where a pull writes: NAME.pulling, which becomes NAME once it is whole. Until then it has the
 * file SNAPSHOT_UNFINISHED, which its writer locks, and which holds the digest of what is being
 * pulled.
 */
#pragma once

#include "common/error.h"

#define LANDING_ENDING ".pulling"

struct landing {
    char *path;    /* absolute */
    char *partial; /* NULL unless it is ours */
    int lock;
};

/* `name` must be new or an empty folder. What an earlier pull has left for it stays. */
bool landing_begin(struct landing *landing, const char *name, GError **error);

/* Makes a temporary folder to land in, and removes those that killed commands have left. */
char *landing_create_temporary(GError **error);
#define TEMPORARY_LANDING "snapshot"

/* The snapshots in the same folder, the newest first. */
char **landing_list_neighbours(const struct landing *landing);

/* Waits until it has reached its disk, and gives it its name. */
bool landing_commit(struct landing *landing, GError **error);

/* Removes an unfinished one. With `may_resume` one that has begun stays, and its path is returned.
 */
char *landing_clear(struct landing *landing, bool may_resume);
