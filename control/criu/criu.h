/* Runs CRIU, without plugins, and hears of each hook that it reaches. */
#pragma once

#include "control/job/job.h"

struct criu_run {
    const char *action; /* "dump" or "restore" */
    const char *images;
    GPtrArray *options; /* char *: ours; the user's follow */
    GArray *fds;        /* int: for it to inherit; may be NULL */
    uint64_t bytes;     /* that it will move, roughly */
    const char *log_to; /* a file to copy the log to after a success, or NULL */

    /* CRIU waits for it, and undoes its work if it fails. `hook` is as CRIU spells it. */
    bool (*on_hook)(const char *hook, void *data, GError **error);
    void *data;

    pid_t root;      /* set as soon as CRIU tells it */
    bool was_killed; /* for being late */
};

bool criu_is_on_path(void);

/* Whether there is a CRIU, and the user's options leave alone what ckscope decides. */
bool criu_check(const struct job *job, GError **error);

/* After Ctrl-C, CRIU is stopped at its next hook: killed, it could leave the server in pieces. */
bool criu_run(struct job *job, struct criu_run *run, GError **error);

/* Those of a dump's options that its restore needs too. */
char **criu_options_for_restore(char **options);

/* Of the memory in an image. */
uint64_t criu_image_bytes(const char *images);

/* One line for a failure, with the remedy if it is a common one. */
char *criu_explain(const char *log);
