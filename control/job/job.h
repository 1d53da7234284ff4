/* One run of suspend, resume, snapshot or restore: what was asked, and what the steps share. */
#pragma once

#include "control/driver/device_map.h"
#include "control/job/job_trace.h"
#include "control/server/obstacles.h"

/* How the user is kept informed, and can step in. */
struct job_observer {
    void (*note)(const char *line);
    void (*progress)(const char *line); /* called many times a second while a stage lasts */
    bool (*is_interrupted)(void);
};

struct job;

struct job_options {
    pid_t pid;
    const char *snapshot; /* the folder to write or to read */
    const char *trace;
    const char *scratch; /* a folder that must go even if the command is killed; or NULL */
    int64_t timeout_ns;
    bool force; /* past the checks for space, and for forked children */
    bool only_checks;
    char **carried; /* absolute paths; may be NULL */
    bool keep_store;
    bool leave_running;
    const char *device_map;
    const char *ready;
    int64_t ready_timeout_ns; /* for each hook too */
    const char *before_snapshot, *after_restore;
    char **hook_environment; /* NULL for our own */
    bool hides_hooks;        /* hooks run where fanotify's marks on our mounts miss them */
    void (*check_more)(GPtrArray *obstacles); /* beside CRIU's restore, in a thread; may be NULL */
    void (*on_success)(struct job *job);      /* before the transition ends; may be NULL */
    /* Whether a failure only shows that the snapshot does not fit, as its caller expects of some.
     */
    bool (*is_misfit)(const struct job *job); /* may be NULL */
    char **criu_options;
    char *private_dir; /* lib/ckscope; job_clear() frees it */
    struct job_observer observer;
};

/* A snapshot that is still arriving as it is restored. `data` is NULL for any other. */
struct job_supply {
    /* How far it has come; NULL once no more is to come. */
    char *(*describe)(struct job *job);

    /* Fails if it has stopped short. With `waits`, it returns only when no more is to come. */
    bool (*check)(struct job *job, bool waits, GError **error);

    /* As the job ends. It may replace the failure by a truer cause. */
    void (*settle)(struct job *job, GError **failure);

    void *data;
    int64_t waited_ns; /* for the snapshot; no timeout counts this time */
};

struct job {
    struct job_options options;
    struct job_trace *trace; /* NULL until the transition has begun */
    struct helper *helper;
    const struct reply *driver, *init, *first_gpus; /* asked for as the helper starts */
    struct server *server;
    struct device_map map;
    GPtrArray *obstacles;
    struct job_supply supply;
};

struct job job_new(struct job_options options);

/* Each leaves the transition ended, if it got as far as to begin one. */
bool job_suspend(struct job *job, GError **error);
bool job_resume(struct job *job, GError **error);

/* Finds the server, its ranks' states and their memory, and changes nothing. */
bool job_inspect(struct job *job, const struct gpus **gpus, GError **error);

void job_clear(struct job *job);

/* The rest is for suspend.c, snapshot.c, restore.c and their steps. */

/* Finds the server and starts the driver. */
bool job_find(struct job *job, GError **error);

/* Reads the ranks' states and memory. */
bool job_read_ranks(struct job *job, const struct gpus **gpus, GError **error);

/* Fails with the last obstacle, if there is any, after a note for each of the others. */
bool job_has_no_obstacle(struct job *job, GError **error);

/* `version` is that of the server's driver, which may be the stand-in. Nothing is waited for. */
bool job_start_driver(struct job *job, const char *version, GError **error);

/* Wait for the driver to be loaded, and to be initialised. */
bool job_await_driver(struct job *job, GError **error);
bool job_await_init(struct job *job, GError **error);

/* The GPUs and their free memory, as they are now. */
const struct gpus *job_read_gpus(struct job *job, GError **error);

/*
 * Begins the trace and its first stage. The job's options complete `start`. If the trace began
 * before its server was known, this adds the server to it.
 */
bool job_begin_transition(struct job *job, struct job_trace_start start, GError **error);

/* For a server that exists: finds it, starts the driver and begins the transition. */
bool job_begin(struct job *job, enum transition_command command, GError **error);

/* Keeps other commands off, and fails unless each rank is in a state that can be acted on. */
bool job_claim_ranks(struct job *job, const struct gpus **gpus, GError **error);

/* Ends the transition, if it has begun. Takes `failure` over, and is true if that is NULL. */
bool job_end(struct job *job, GError *failure, GError **error);

/* Waits for a reply until `deadline`, with the progress shown. */
bool job_wait(struct job *job, const struct reply *reply, int64_t deadline, const char *detail);

/* How long so many bytes may take before the driver or CRIU counts as hung. */
int64_t job_time_for(const struct job *job, uint64_t bytes);

void job_progress(const struct job *job, const char *detail);
void job_note(const struct job *job, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Fails after Ctrl-C. */
bool job_may_go_on(const struct job *job, GError **error);

/* What the server would gain from another setup, or NULL. */
char *job_advice(const struct job *job);

#define PROGRESS_INTERVAL_MS 100
