/* The timeline as one table: a row for each operation, caller, phase and call. */
#pragma once

#include <stdio.h>

#include "analysis/report/report.h"

/* The report must have been loaded with LOAD_CALLS. The caller checks the stream for errors. */
void csv_export(FILE *stream, const struct report *report);
