/* The user's own steps: asking whether the server is ready, and the hooks round a snapshot. */
#pragma once

#include "control/job/job.h"

struct hook {
    const char *flag;
    const char *stage;
    const char *command; /* for the shell, or NULL */
};

#define WARM_UP(command) ((struct hook){"--warm-up", STAGE_WARM_UP, command})
#define BEFORE_SNAPSHOT(command)                                                                   \
    ((struct hook){"--before-snapshot", STAGE_BEFORE_SNAPSHOT, command})
#define AFTER_RESTORE(command) ((struct hook){"--after-restore", STAGE_AFTER_RESTORE, command})

/* Runs the hook once, within the job's time for --ready. `server` is the tree's root. */
bool hook_run(struct job *job, struct hook hook, pid_t server, GError **error);

/* Loads what a URL needs, which takes some milliseconds. Any thread may call this. */
void ready_prepare(const struct job_options *options);

/* Whether --ready is a URL that answers before there is a server. */
bool ready_is_taken(struct job *job);

/* Tries the job's --ready until it succeeds. */
bool ready_poll(struct job *job, pid_t server, GError **error);

/* For a server that has come back: runs --after-restore and then --ready, where they were given. */
bool ready_await(struct job *job, GError **error);
