/* The timeline in the JSON Trace Event Format, which ui.perfetto.dev opens. */
#pragma once

#include <stdio.h>

#include "analysis/report/report.h"

/* The report must have been loaded with LOAD_CALLS. The caller checks the stream for errors. */
void perfetto_export(FILE *stream, const struct report *report);
