/* Where a rendering goes: never over a trace, and with every failure to write noticed. */
#pragma once

#include <stdio.h>

#include "analysis/report/report.h"
#include "common/error.h"

typedef void renderer(FILE *stream, const struct report *report);

/* Renders into the file at `path`, which it replaces, or to stdout if that is "-". */
bool output_write(const char *path, renderer *render, const struct report *report, GError **error);

/* Fails if anything written to the stream so far did not arrive. */
bool output_flush(FILE *stream, const char *name, GError **error);

/* Like output_flush(), but also fails if the report's calls could not be read from the spill. */
bool output_finish(FILE *stream, const char *name, const struct report *report, GError **error);

/* Removes the file that is being written: half of it would pass for the whole. Never allocates. */
void output_abandon(void);

/* Makes a write beyond `ulimit -f` fail like any other, where it would end the process. */
void output_survive_size_limit(void);

/* csv.c */

/* The report must have been loaded with LOAD_CALLS. The caller checks the stream for errors. */
void csv_export(FILE *stream, const struct report *report);

/* perfetto.c: the timeline in the JSON Trace Event Format, which ui.perfetto.dev opens. */

/* The report must have been loaded with LOAD_CALLS. The caller checks the stream for errors. */
void perfetto_export(FILE *stream, const struct report *report);
