/* The files in a store's folder, and which of them are only kept in case an image needs them. */
#pragma once

#include "control/server/server.h"

/* ckscope cannot see images, nor the processes of other containers. */
#define KEPT_FILES_REMEDY "delete those that no CRIU image and no server in another container needs"

struct listed_file {
    char *path;     /* as the folder's user sees it */
    char *our_path; /* as we do */
    pid_t writer;   /* in its own pid namespace */
    uint64_t bytes; /* that it takes on its file system */
};

/* struct listed_file *, by name. A file with a second hard link is left out: that link owns it. */
GPtrArray *store_list(const char *folder, const char *our_folder);

/* The files in the rank's store that have the rank's pid in their names. */
GPtrArray *store_list_of_rank(const struct rank *rank);

/* Drops the files that a live process needs, or may need. `server` has its states, or is NULL. */
void store_list_drop_used(GPtrArray *files, const struct server *server);

/* "2 old store files take 5 GB: PATH, PATH", for a list that is not empty. */
char *store_list_describe(const GPtrArray *files);
