/*
 * A snapshot is one folder, private to its owner:
 *
 *     manifest.json   what follows here
 *     images/         CRIU's image of the tree, every rank of which was checkpointed first
 *     store/          the ranks' store files, under the names that their receipts have
 *     lib/            ckscope's own files that the processes had mapped
 *     dump.log        CRIU's log; a restore does not need it
 *
 * It is written under a name that ends in ".partial", synced, and then renamed, all before CRIU
 * ends the server. Nothing in it names the folder itself, and a restore changes no byte in it.
 *
 * The manifest is one JSON object. A reader ignores keys that it does not know, and refuses a
 * higher version, which is raised only when an older reader would go wrong.
 *
 *     format         "ckscope snapshot"
 *     version        1
 *     ckscope, host, created
 *                    for people
 *     driver         the version of libcuda; "" if unknown
 *     gpus           [{uuid, name}]: all of the host's, in NVML's order
 *     pid, command   of the tree's root
 *     ids            every process and thread id that a restore takes; empty if the tree has a pid
 *                    namespace of its own
 *     spool          the server's, or null
 *     labels         the server's, as CKSCOPE_LABELS has them; null or absent for none
 *     criu_options   those of the dump that a restore needs too
 *     ranks          [{pid, user, staged_bytes, gpu_memory}]. `pid` is as the rank sees it.
 *                    `gpu_memory` is [{uuid, bytes}], or null if it could not be measured
 *     contents       [{path, size}]: the files of the three subfolders, relative to the snapshot
 *     host_files     [{path, size, use}]: what the tree needs of the host. `use` is "mapped",
 *                    "open", or "log" for a file that is only written
 *     own_files      [{path, size, copy}]: ckscope's mapped files, and where in `contents` each is
 */
#pragma once

#include "control/server/server.h"

#define MANIFEST_NAME "manifest.json"
#define SNAPSHOT_IMAGES "images"
#define SNAPSHOT_STORE "store"
#define SNAPSHOT_LIB "lib"

enum file_use {
    FILE_MAPPED,
    FILE_OPEN,
    FILE_LOG,
};

struct manifest_file {
    char *path;
    uint64_t size;
    enum file_use use; /* of a host file */
    char *copy;        /* of an own file */
};

struct manifest {
    char *driver;
    struct gpus gpus;
    GArray *ids; /* pid_t */
    char *spool;
    char *labels;
    char **criu_options;
    GArray *contents, *host_files, *own_files; /* struct manifest_file */
    struct server *server; /* after loading: the root and the ranks as they were, checkpointed */
};

struct manifest *manifest_new(void);
void manifest_free(struct manifest *manifest);

typedef struct manifest Manifest; /* for g_autoptr */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Manifest, manifest_free)

bool manifest_save(const struct manifest *manifest, const struct server *server, const char *folder,
                   GError **error);
struct manifest *manifest_load(const char *folder, GError **error);

/* NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared here. */
#define FOR_EACH_FILE(name, files)                                                                 \
    for (struct manifest_file *name = (void *)(files)->data;                                       \
         name - (struct manifest_file *)(files)->data < (files)->len; name++)
/* NOLINTEND(bugprone-macro-parentheses) */
