/*
 * The open files in CRIU's image, edited for one restore. The snapshot stays as it is: CRIU gets a
 * folder with the edited files, and links to all others.
 */
#pragma once

#include "common/for_each.h"
#include "control/criu/image.h"

struct image_files {
    char *folder;
    struct image *files;   /* of Image__File */
    GHashTable *fd_tables; /* struct image * of Image__Fd, by its file's name */
    char *root_fd_table;
    bool has_own_network;
};

/* NULL if the image cannot be read, or has mounts of its own: then it is restored as it is. */
struct image_files *image_files_read(const char *folder);
void image_files_free(struct image_files *image);

typedef struct image_files ImageFiles; /* for g_autoptr */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImageFiles, image_files_free)

bool image_files_write(const struct image_files *image, const char *folder, GError **error);

/*
 * Has CRIU open the file of that name through our `fd`, which must stay open, and check nothing of
 * it. Writers that were at the end of a log go to `log_size`, unless that is -1.
 *
 * CRIU's own way, an external file with --inherit-fd, is not safe: processes that open one such
 * file at once overwrite each other's path to it (open_path, in CRIU 4.2).
 */
void image_files_hand_over(struct image_files *image, const char *name, int fd, int64_t log_size);

/* The key under which CRIU inherits a standard stream. It takes the stream's number. */
#define IMAGE_STREAM_KEY "ckscope-stream-%d"

/* Replaces the standard streams that lead out of the tree. Returns a bit for each that is used. */
unsigned image_files_replace_streams(struct image_files *image);

/* Whether CRIU has a terminal to restore, for which it must stay in our session. */
bool image_files_need_terminal(const struct image_files *image);

#define FOR_EACH_IMAGE_FILE(name, image) FOR_EACH (Image__File, name, (image)->files->entries)
