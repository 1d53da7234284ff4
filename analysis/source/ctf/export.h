/* Exports any folder that holds a trace as one CTF trace. */
#pragma once

#include "common/error.h"
#include "tracepoints/events.h"

struct ctf_export_options {
    GPtrArray *warnings; /* char *, for g_free: gains what was wrong with the folder's trace */

    /* If set, changes each event before it is written. */
    void (*edit)(void *context, struct event *event);
    void *context;
};

/* Writes the folder's events as CTF 1.8 into `destination`, which must be new or empty. */
bool export_ctf(const char *folder, const char *destination,
                const struct ctf_export_options *options, GError **error);
