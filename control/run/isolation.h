/*
 * The server's own /proc, /dev/shm and TMPDIR. What a snapshot must find again has one path on
 * every host, below OWN_FOLDER.
 */
#pragma once

#include "control/run/run.h"

#define SHARED_MEMORY "/dev/shm"
#define OWN_FOLDER SHARED_MEMORY "/.ckscope"
#define OWN_TMPDIR OWN_FOLDER "/tmp"
#define OWN_SPOOL OWN_FOLDER "/spool"
#define OWN_STORE OWN_FOLDER "/store"
#define OWN_REPLICA OWN_FOLDER "/replica.json"
#define OWN_SCRATCH OWN_FOLDER "/work" /* ckscope's TMPDIR */

/*
 * For the first process of new pid and mount namespaces. The folders in the host's /dev/shm stay in
 * sight, as do its files that the command or a variable names: they may be snapshots or weights.
 */
bool isolation_begin(const struct run *run, GError **error);

/* Ends all processes but the init and the caller, and empties the server's own folders. */
void isolation_reset(void);

/* Has checkpoints go to that new folder until the next reset, or with NULL to our own again. */
void isolation_set_store(const char *folder);

/* All that the server has in its own folders, after the paths of `more`, which may be NULL. */
char **isolation_list_own(char **more);
