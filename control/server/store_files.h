/*
 * The store files of a checkpointed process, found by its receipts. The process could have forged a
 * receipt, and we may be root. So a path is used only if its name and its file's header both have
 * the receipt's id.
 */
#pragma once

#include "common/store/format.h"
#include "control/server/process.h"

struct rank_store_file {
    char *path;          /* as the process sees it */
    char *our_path;      /* as we do, also once the process has ended */
    int root;            /* the process's, for `our_path` */
    int link_target;     /* the target of its link, with a shared lock; or -1 */
    struct rights *user; /* that made the link, or NULL */
    struct store_header header;
    bool awaits_arrival; /* as the receipt says */
};

/* struct rank_store_file */
GArray *store_files_of(pid_t pid);

/* Opens `path` for reading if it is whole and the one that `file` asks for. Otherwise -1. */
int rank_store_file_open(const struct rank_store_file *file, const char *path, GError **error);

/*
 * Checks `target`, and puts a link to it at the file's path, unless the file itself is there. The
 * link and its folder are made with the rights of the process, which chose that path.
 */
bool rank_store_file_link(struct rank_store_file *file, const char *target, pid_t pid,
                          GError **error);

/* Takes the link away, unless a restore of the same snapshot in another container needs it. */
void rank_store_file_unlink(struct rank_store_file *file);

/* With `unless_linked`, a file that has a second name stays. */
void store_files_remove(const GArray *files, bool unless_linked);
