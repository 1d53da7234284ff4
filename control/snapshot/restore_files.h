/*
 * Giving a restored server its files, each by its rule in control/server/holdings.h. Files are
 * opened, made and deleted with the rights of the server's user, and CRIU gets the fds.
 */
#pragma once

#include "control/criu/criu.h"
#include "control/criu/image_files.h"
#include "control/snapshot/saved.h"

/* One held file, and what this host has at its path. */
struct found_file {
    const struct held_file *held;
    struct content content; /* its fd is -1 unless the host's file will do as it is */
    bool awaits_hash; /* nothing could stand in for it, so it may be hashed while CRIU works */
    bool must_be_made;
    bool was_made;
    char *set_aside; /* where the file that was at its path lies until the outcome is known */
};

/* struct found_file *. Adds to the job's obstacles, and changes nothing. */
GPtrArray *restore_files_find(struct job *job, const struct holdings *holdings);

/*
 * Hashes the files with `awaits_hash`, on any thread, and adds an obstacle for each that differs.
 */
void restore_files_verify(const GPtrArray *found, const struct job_options *options,
                          GPtrArray *obstacles);

/* Makes what must be made, and hands all to CRIU. `image` is NULL if it cannot be edited. */
bool restore_files_put_back(GPtrArray *found, const struct saved *saved, struct image_files *image,
                            struct criu_run *run, GError **error);

/*
 * After a success, deletes the files that were replaced. After a failure, puts them back and
 * removes what was made, but for a log that has been written to.
 */
void restore_files_settle(const GPtrArray *found, bool has_succeeded);

/*
 * An fd of the file at that path if no process has it open or mapped, with a lease that keeps it
 * so. Otherwise -1, and errno is EWOULDBLOCK if it is in use.
 */
int lease_unused_file(const struct held_file *file);

#define FILE_IN_USE                                                                                \
    "%s is the server's own, and another process is using it; end that process, or restore in a "  \
    "container with its own /dev/shm and temporary folder"
