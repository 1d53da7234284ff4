/* A snapshot that has been saved: opening it, and checking that it is as it was written. */
#pragma once

#include "control/server/obstacles.h"
#include "control/snapshot/manifest.h"

/* A rank opens its store file itself. The arguments are its uid and a folder. */
#define CLOSED_TO_SERVER                                                                           \
    "the server's user, uid %u, cannot enter %s; move the snapshot to a folder that it can enter"

struct saved {
    char *path; /* absolute, for people and for the ranks */
    char *held; /* leads to the same folder through /proc, whatever is renamed meanwhile */
    int fd;
    struct manifest *manifest;
};

struct saved *saved_open(const char *name, GError **error);

/* The same for the folder that this command's own pull is filling. */
struct saved *saved_open_unfinished(const char *name, GError **error);

void saved_free(struct saved *saved);

typedef struct saved Saved; /* for g_autoptr */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Saved, saved_free)

/* Fails if another user can write to the snapshot, since its contents run as root. */
bool saved_is_trusted(const struct saved *saved, GError **error);

/* Whether each part is there, with its size. */
bool saved_check_sizes(const struct saved *saved, GPtrArray *obstacles);

/* Reads every byte of the parts that `wanted` chooses. */
bool saved_verify(const struct saved *saved, bool (*wanted)(const struct snapshot_part *part),
                  GPtrArray *obstacles);

/* What a part has: a GPU's bytes, the pages that CRIU restores, or the pages that we restore. */
bool part_has_gpu_memory(const struct snapshot_part *part);
bool part_has_pages(const struct snapshot_part *part);
bool part_has_host_memory(const struct snapshot_part *part);

/* Whether the part is of the store's format. */
bool part_is_store_file(const struct snapshot_part *part);

/* struct content *, one for each struct snapshot_part * of the snapshot in `folder`. */
GPtrArray *parts_hash(const char *folder, const GPtrArray *parts);
