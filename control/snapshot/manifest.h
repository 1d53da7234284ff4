/*
 * A snapshot is one folder, private to its owner:
 *
 *     manifest.json   what follows here
 *     images/         CRIU's image of the tree, every rank of which was checkpointed first
 *     memory/         most of the processes' pages, which the image lacks: see host_memory.h
 *     store/          the ranks' store files, under the names that their receipts have
 *     files/          copies of the server's own files, and of ckscope's that it had mapped
 *     dump.log        CRIU's log; a restore does not need it
 *     run/            what `run` knows of the server's start, if it has pushed the snapshot
 *     unfinished      while a pull is writing the folder, which then is no snapshot yet
 *
 * It is written under a name that ends in ".partial", synced, and then renamed, all before CRIU
 * ends the server. Nothing in it names the folder itself, and a restore changes no byte in it.
 *
 * The manifest is one JSON object. A reader ignores keys that it does not know, and refuses a
 * higher version, which is raised only when an older reader would go wrong. A path is bytes: '%'
 * and whatever is not UTF-8 are escaped as in a URI. Hashes, stamps and identities are those of
 * control/files/content.h, in 32 hex digits.
 *
 *     format         "ckscope snapshot"
 *     version        2
 *     ckscope, host, created
 *                    for people
 *     driver         the version of libcuda; "" if unknown
 *     gpus           [{uuid, name}]: all of the host's, in NVML's order
 *     cpu_features   the instructions that the host's CPU had
 *     addresses      [{address, interface}]: the host's
 *     listeners      "ADDRESS:PORT" for each of TCP, for people
 *     pid, command   of the tree's root
 *     ids            every process and thread id that a restore takes; empty if the tree has a pid
 *                    namespace of its own
 *     spool          the server's, as a path, or null
 *     labels         the server's, as CKSCOPE_LABELS has them; null or absent for none
 *     criu_options   those of the dump that a restore needs too
 *     ranks          [{pid, user, staged_bytes, gpu_memory, store}]. `pid` is as the rank sees it.
 *                    `gpu_memory` is [{uuid, bytes}], or null if it could not be measured. `store`
 *                    is the folder of its store, and may be absent
 *     contents       [{path, size, hash}]: the files of the subfolders, relative to the
 *                    snapshot. The hash of a store file is that of its header
 *     users          [{uid, gid, groups, capabilities}]: the rights of the tree's processes
 *     files          what the tree holds, as struct held_file in control/server/holdings.h:
 *                    [{kind, path, user, names, mode, owner, group, size, modified_ns, written,
 *                    locks}], and where they apply `hash`, `stamp`, `identity`, `copy` and
 * `target`. `user` is a place in `users`, and `locks` is [{flock, exclusive, start, length}] seal
 * the XXH3-128 of the keys that decide what runs, as compact JSON with sorted keys: an array of
 * `contents`, `users`, `files` and `criu_options`
 *
 * Version 1 escapes no path, and has no hashes, seal or memory/. In place of the keys from
 * `cpu_features` to `listeners`, and of `users` and `files`, it has these, with its copies in lib/:
 *
 *     host_files     [{path, size, use}], where `use` is "mapped", "open" or "log"
 *     own_files      [{path, size, copy}]: ckscope's mapped files
 */
#pragma once

#include "control/server/holdings.h"
#include "control/server/server.h"

#define MANIFEST_NAME "manifest.json"
#define SNAPSHOT_IMAGES "images"
#define SNAPSHOT_MEMORY "memory"
#define SNAPSHOT_STORE "store"
#define SNAPSHOT_FILES "files"
#define SNAPSHOT_VERSION_1_FILES "lib"
#define SNAPSHOT_LOG "dump.log"
#define SNAPSHOT_RUN "run"
#define SNAPSHOT_UNFINISHED "unfinished"

/* One file in the snapshot's folder. */
struct snapshot_part {
    char *path;
    uint64_t size;
    struct store_hash hash; /* zeros if it has none */
};

struct manifest {
    int version;
    char *ckscope, *host, *created; /* after loading; each may be NULL */
    char *driver;
    struct gpus gpus;
    char **cpu_features;
    GArray *addresses; /* struct host_address */
    char **listeners;
    GArray *ids; /* pid_t */
    char *spool;
    char *labels;
    char **criu_options;
    GPtrArray *contents; /* struct snapshot_part * */
    struct holdings *holdings;
    struct server *server; /* after loading: the root and the ranks as they were, checkpointed */
};

struct manifest *manifest_new(void);
void manifest_free(struct manifest *manifest);

typedef struct manifest Manifest; /* for g_autoptr */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Manifest, manifest_free)

struct snapshot_part *manifest_add_part(struct manifest *manifest, const char *path, uint64_t size);

bool manifest_save(const struct manifest *manifest, const struct server *server, const char *folder,
                   GError **error);

/* `name` is what messages call the folder. */
struct manifest *manifest_load(const char *folder, const char *name, GError **error);
