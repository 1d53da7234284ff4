/* What the commands that act on a whole server share: options, Ctrl-C, progress and the report. */
#pragma once

#include "cli/options/command.h"
#include "control/job/job.h"

/* The options' values, as the user typed them. */
extern struct job_flags {
    char *trace;
    gboolean json;
    gboolean verbose;
    char *timeout;
    gboolean force;
    gboolean check;
    gboolean keep_store;
    gboolean leave_running;
    char *device_map;
    char *ready;
    char *ready_timeout;
    char *before_snapshot;
    char *after_restore;
} job_flags;

/* clang-format off */
#define JOB_OPTIONS(past_what)                                                                     \
    {"timeout", 0, 0, G_OPTION_ARG_STRING, &job_flags.timeout,                                     \
     "How long a rank may take to answer, beyond the time for its bytes (default: 10s)",           \
     "DURATION"},                                                                                  \
    {"force", 0, 0, G_OPTION_ARG_NONE, &job_flags.force, "Go on although " past_what, NULL},       \
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &job_flags.trace,                                    \
     "Add the trace to this folder (default: the server's spool)", "DIR"},                         \
    VERBOSE_OPTION(job_flags.verbose),                                                             \
    {"json", 0, 0, G_OPTION_ARG_NONE, &job_flags.json, "Print the report as JSON", NULL}

#define CHECK_OPTION(what)                                                                         \
    {"check", 0, 0, G_OPTION_ARG_NONE, &job_flags.check, what, NULL}

#define BEFORE_SNAPSHOT_OPTION                                                                     \
    {"before-snapshot", 0, 0, G_OPTION_ARG_FILENAME, &job_flags.before_snapshot,                   \
     "Run this shell command just before the snapshot, as to free a cache", "COMMAND"}

#define AFTER_RESTORE_OPTION(what)                                                                 \
    {"after-restore", 0, 0, G_OPTION_ARG_FILENAME, &job_flags.after_restore, what, "COMMAND"}

#define RESUME_OPTIONS                                                                           \
    {"device-map", 0, 0, G_OPTION_ARG_STRING, &job_flags.device_map,                               \
     "Move to other GPUs, each named by its number or UUID", "OLD=NEW,..."},                       \
    {"ready", 0, 0, G_OPTION_ARG_FILENAME, &job_flags.ready,                                       \
     "Then ask this URL, or run this shell command, until it succeeds, which ends the timeline",   \
     "URL_OR_COMMAND"},                                                                            \
    {"ready-timeout", 0, 0, G_OPTION_ARG_STRING, &job_flags.ready_timeout,                         \
     "How long to try it (default: 2min)", "DURATION"}
/* clang-format on */

/* Completes `options` from the flags. `pid` is the operand, or NULL. */
bool job_command_prepare(struct job_options *options, const char *pid, GError **error);

/* Prepares, runs the job, and prints its report or, with --check, its obstacles. */
bool job_command_run(bool (*run)(struct job *, GError **), struct job_options options,
                     const char *pid, GError **error);
