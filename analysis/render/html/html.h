/* The report as one page that needs no network. docs/views.md describes it. */
#pragma once

#include <stdio.h>

#include "analysis/report/report.h"

/* Draws calls if the report was loaded with them. The caller checks the stream for errors. */
void html_report(FILE *stream, const struct report *report);
