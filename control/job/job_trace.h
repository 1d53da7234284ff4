/*
 * The trace of one transition. Its events go where the server's go, or to the folder that the user
 * named. Either way one folder ends up with them and with what the ranks traced meanwhile, so that
 * the report costs the same however long the server's spool has grown.
 */
#pragma once

#include "control/server/server.h"
#include "tracepoints/stage_names.h"

struct job_trace_start {
    enum transition_command command;
    const struct process_stat *root;
    const char *driver;      /* may be NULL */
    const char *named;       /* the user's folder, or NULL */
    const char *labels;      /* the server's, or NULL: then those of our own environment */
    const char *spool;       /* the server's, as we reach it, or NULL */
    char **lttng;            /* the environment of a server that traces with LTTng, or NULL */
    const char *private_dir; /* lib/ckscope */
    const char *stage;       /* that a job begins with; NULL for `check` */
};

/*
 * A process can trace many transitions, one after the other. It loads LTTng only once, so all
 * transitions that use LTTng go to the recording of the first.
 */
struct job_trace *job_trace_begin(const struct job_trace_start *start, GError **error);

/* Takes the root and the spool of a server that was not known at the begin. */
void job_trace_learn_server(struct job_trace *trace, const struct job_trace_start *start);

/* From now on, what these ranks trace belongs to the transition. */
void job_trace_add_ranks(struct job_trace *trace, const struct server *server);

/* Ends the stage that is open, and begins this one. */
void job_trace_stage(struct job_trace *trace, const char *name);

/* Sets how many bytes the open stage moves. */
void job_trace_set_bytes(struct job_trace *trace, uint64_t bytes);

/* For a transition that has turned out to be of another kind. */
void job_trace_set_command(struct job_trace *trace, enum transition_command command);

void job_trace_note_start(struct job_trace *trace, struct event_started started);

void job_trace_note_transfer(struct job_trace *trace, struct event_transfer transfer);

const char *job_trace_current_stage(const struct job_trace *trace);

/* `failure` is NULL if all went well. Fails if some events cannot be copied to their folder. */
bool job_trace_end(struct job_trace *trace, const GError *failure, GError **error);

const char *job_trace_folder(const struct job_trace *trace);
uint64_t job_trace_op(const struct job_trace *trace);

/* Removes the folder, unless it is the user's. */
void job_trace_free(struct job_trace *trace);
