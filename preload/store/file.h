/* A store file while an operation has it open. Each function returns 0 or an errno value. */
#pragma once

#include <stdatomic.h>

#include "common/store/receipt.h"

struct store_file {
    _Atomic int fd; /* 0 while closed: an fd of ours is never a standard stream's */
    bool is_on_tmpfs;
    atomic_bool is_direct;
    enum {
        HAS_NO_NAME,
        HAS_PARTIAL_NAME,
        HAS_ITS_NAME
    } naming;
    char path[STORE_PATH_MAX];
};

/* Chooses the path that a new file gets when it is whole. */
int store_file_choose_path(struct store_file *file, const char *folder, struct store_id id);

int store_file_create(struct store_file *file, const char *folder);

/* Takes an earlier file for rewriting. Whatever the result, its old name is gone. */
int store_file_take_over(struct store_file *file, const char *old_path);

/* Sets the file's size, and allocates the space for the header and the index. */
int store_file_resize(struct store_file *file, const struct store_layout *layout);

/* Syncs the file and gives it its final name. */
int store_file_publish(struct store_file *file);

int store_file_open(struct store_file *file, const char *path);

/*
 * Keeps other processes from changing or cutting the file. They wait, and the host gets no signal.
 */
int store_file_lease(const struct store_file *file, bool for_writing);

/* Closing the file does not end the lease while a forked child has the fd too. */
void store_file_end_lease(const struct store_file *file);

/* Removes the file's name, partial or final. The file stays open. */
void store_file_remove(struct store_file *file);

void store_file_close(struct store_file *file);
