/* Runs CRIU, without plugins, and hears of each hook that it reaches. */
#pragma once

#include "control/job/job.h"

struct criu_run {
    const char *action; /* "dump" or "restore" */
    const char *images;
    GPtrArray *options;  /* char *: ours; the user's follow */
    GArray *fds;         /* int: for CRIU to inherit */
    uint64_t bytes;      /* that CRIU will move, roughly */
    const char *log_to;  /* a file to copy the log to after a success, or NULL */
    bool leaves_session; /* so that a server which led no session is not put into ours */
    bool may_be_repeated;

    /* CRIU waits for this function, and undoes its work on false. `hook` is as CRIU spells it. */
    bool (*on_hook)(const char *hook, void *data, GError **error);
    void *data;

    pid_t root;         /* set as soon as CRIU tells it */
    bool was_killed;    /* for being late */
    bool was_overtaken; /* the server changed as the dump began, so another try may succeed */
};

#define CRIU_OVERTAKEN                                                                             \
    "the server kept getting new connections or files as it was frozen; try again when it is idle"

struct criu_run *criu_run_new(const char *action, const char *images);
void criu_run_free(struct criu_run *run);

typedef struct criu_run CriuRun; /* for g_autoptr */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CriuRun, criu_run_free)

/* Adds an option. */
void criu_add(struct criu_run *run, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Has CRIU inherit a copy of `fd` under that key. */
bool criu_pass_fd(struct criu_run *run, int fd, const char *key, GError **error);

/* After Ctrl-C, CRIU is stopped at its next hook: killed, it could leave the server in pieces. */
bool criu_run(struct job *job, struct criu_run *run, GError **error);

bool criu_is_on_path(void);

struct criu_program {
    const char *path; /* NULL if there is none */
    bool is_our_own;  /* it came with ckscope, in lib/ckscope/criu */
};

/* The CRIU that ckscope runs: the PATH's, or our own if that one is missing or older than 4.2. */
struct criu_program criu_program(void);

/* Whether the chosen CRIU is older than 4.2. It is tried anyway, as it works on some hosts. */
bool criu_is_old(void);
#define OLD_CRIU "this CRIU is older than 4.2, and fails on many hosts"
#define OLD_CRIU_REMEDY "install CRIU 4.2 or newer"

/* Fails, with the remedy, if there is no CRIU. */
bool criu_require(GError **error);

/* Whether the user's options leave alone what ckscope decides. */
bool criu_check_options(const struct job *job, GError **error);

/* Adds an obstacle unless there is a CRIU, and the rights to run it. */
void criu_check_host(struct job *job);

/* Whether the user has given that long option, in any spelling that CRIU takes. */
bool criu_has_option(const struct job *job, const char *name);

/* Those of a dump's options, ours and the user's, that its restore needs too. */
char **criu_options_for_restore(const struct job *job, const struct criu_run *dump);

/* The size of the pages of memory in an image. */
uint64_t criu_image_bytes(const char *images);

/* The cause of a failure and its remedy, from CRIU's log, which may be NULL, and its wait status.
 */
char *criu_explain(const char *log, int status);
