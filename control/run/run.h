/*
 * `ckscope run` is these processes:
 *
 *     the front     what the caller has started. It passes signals in and the status out, and
 *                   announces the server (supervise.c)
 *       the init    first in the server's own pid and mount namespaces, which end with it
 *         the starter   restores or starts the server, and ends once that is ready (starter.c)
 *         the server
 *         a keeper      goes on from the starter while a snapshot is synced or pushed
 *
 * All that can go wrong is in the starter. If it dies, the init starts the server ordinarily.
 */
#pragma once

#include <limits.h>
#include <signal.h>
#include <sys/resource.h>

#include "control/job/job.h"
#include "control/registry/registry.h"

struct run_options {
    char **command;
    const char *snapshots; /* absolute */
    const char *warm_up, *before_snapshot;
    const char *ready_file;
    char **per_replica; /* names of variables */
    const char *preload;
    const struct registry *registry; /* may be NULL */
    struct job_options job;          /* with `ready`, `after_restore` and `carried` */
};

/* Returns the server's wait status, once it has ended. */
bool run_server(const struct run_options *options, int *wait_status, GError **error);

/* The rest is for this folder. */

/* In memory that ckscope's three processes share. */
struct run_state {
    _Atomic pid_t server;        /* gets the signals; 0 while it is saved or restored */
    _Atomic bool is_told_to_end; /* it has got a signal that may end it */
    bool has_init;
    bool is_announced;
    int wait_status;
    char obstacle[512];   /* why no snapshot can be used at all, or "" */
    char entry[PATH_MAX]; /* of the shelf, which the starter works on or the server came from */
};

struct run {
    struct run_options options;
    struct run_state *state;
    int64_t began_ns;
    bool is_isolated;
    char *spool;          /* as the caller sees it; NULL if it cannot be written */
    char *replica;        /* the file that CKSCOPE_REPLICA names */
    int news;             /* a pipe to the front, which takes a line for each announcement */
    int streams[3];       /* ours, or else pipes to them: a snapshot can let go of these */
    sigset_t signal_mask; /* the caller's, as are the next two */
    sighandler_t on_child;
    rlim_t open_files;
};
