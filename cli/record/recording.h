/* A recording: a trace folder, a sink that fills it, and the environment that leads there. */
#pragma once

#include "common/error.h"

#define SINK_CHOICES "auto|lttng|spool"
enum sink_choice {
    SINK_AUTO, /* LTTng, or the spool where CRIU is on the PATH or no daemon can be had */
    SINK_LTTNG,
    SINK_SPOOL,
};

struct recording_options {
    const char *folder; /* new or empty; NULL for a new ckscope-DATE-TIME */
    enum sink_choice sink;
    bool boost;
    const char *store;  /* a folder, or NULL; implies boost */
    const char *labels; /* for CKSCOPE_LABELS, or NULL to leave that as it is */
    const char *detail; /* the same for CKSCOPE_DETAIL */
};

struct recording;

/* Says on stderr which sink it took. However this process ends, no session outlives it. */
struct recording *recording_start(const struct recording_options *options, GError **error);

/* The folder's name, as the user would type it. */
const char *recording_folder(const struct recording *recording);

/*
 * Runs a program to its end, recorded with its descendants, as child_run() does. If it cannot be
 * started, the recording is freed and its folder left as it was found.
 */
bool recording_run(struct recording *recording, char **argv, int *wait_status, GError **error);

/* Adds to the trace how the program of recording_run() ended. */
void recording_note_exit(struct recording *recording, int wait_status);

/* Waits until every event is in the folder. Frees the recording, also when it fails. */
bool recording_stop(struct recording *recording, GError **error);
