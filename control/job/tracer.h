/*
 * The trace of one transition. Its events go where the server's go, or to the folder that the user
 * named. Either way one folder ends up with them and with what the ranks traced meanwhile, so that
 * the report costs the same however long the server's spool has grown.
 */
#pragma once

#include "control/server/server.h"
#include "tracepoints/stage_names.h"

struct tracer_start {
    enum transition_command command;
    const struct process_stat *root;
    const char *driver;      /* may be NULL */
    const char *named;       /* the user's folder, or NULL */
    const char *labels;      /* the server's, or NULL: then those of our own environment */
    const char *spool;       /* the server's, as we reach it, or NULL */
    char **lttng;            /* the environment of a server that traces with LTTng, or NULL */
    const char *private_dir; /* lib/ckscope */
};

/*
 * A process can trace many transitions, one after the other. It loads LTTng only once, so all
 * transitions that use LTTng go to the recording of the first.
 */
struct tracer *tracer_begin(const struct tracer_start *start, GError **error);

/* Takes the root and the spool of a server that was not known at the begin. */
void tracer_learn_server(struct tracer *tracer, const struct tracer_start *start);

/* From now on, what these ranks trace belongs to the transition. */
void tracer_add_ranks(struct tracer *tracer, const struct server *server);

/* Ends the stage that is open, and begins this one. */
void tracer_stage(struct tracer *tracer, const char *name);

/* Sets how many bytes the open stage moves. */
void tracer_set_bytes(struct tracer *tracer, uint64_t bytes);

void tracer_note_start(struct tracer *tracer, struct event_started started);

void tracer_note_transfer(struct tracer *tracer, struct event_transfer transfer);

const char *tracer_current_stage(const struct tracer *tracer);

/* `failure` is NULL if all went well. Fails if some events cannot be copied to their folder. */
bool tracer_end(struct tracer *tracer, const GError *failure, GError **error);

const char *tracer_folder(const struct tracer *tracer);
uint64_t tracer_op(const struct tracer *tracer);

/* Removes the folder, unless it is the user's. */
void tracer_free(struct tracer *tracer);
