/* The report as one page that needs no network. docs/views.md describes it. */
#pragma once

#include <stdio.h>

#include "analysis/report/report.h"

/* It draws the calls that the report was loaded with. The caller checks the stream for errors. */
void html_report(FILE *stream, const struct report *report);
