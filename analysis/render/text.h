/* The report for a terminal. */
#pragma once

#include <stdio.h>

#include "analysis/compare/compare.h"
#include "analysis/report/report.h"

/* About one screen; with `verbose`, every operation, finding, rank, call and stack. */
void text_report(FILE *stream, const struct report *report, bool verbose);

/* Prints the stages and the chief findings of a report that has one transition. */
void text_transition_report(FILE *stream, const struct report *report);

/* Loads the folder and prints its report. Fails also where the stream cannot be written. */
bool text_report_folder(FILE *stream, const char *folder, bool verbose, GError **error);

void text_comparison(FILE *stream, const struct comparison *comparison, const char *name_before,
                     const char *name_after, bool verbose);
