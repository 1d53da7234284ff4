/* The files of one entry of the shelf, for shelf.c and draft.c. shelf.h has their layout. */
#pragma once

#include "control/run/shelf.h"

#define DRAFT_ENDING ".new"
#define PULL_ENDING ".pull"
#define ENTRY_RECORD "start.json"
#define ENTRY_LOCK "lock"
#define ENTRY_FAULTY "faulty"
#define ENTRY_REGISTRY "registry"

char *entry_read_file(const char *entry, const char *name);

json_t *entry_read_record(const char *entry);

json_int_t record_number(const json_t *record, const char *key);

/* NFS wants a file that is open for writing for an exclusive lock. On failure errno is set. */
int entry_lock(const char *entry, int kind);

/* Leaves what tells why there is no snapshot. */
void entry_remove_bulk(const char *entry);

bool entry_copy_own_files(const char *from, const char *to, GError **error);
