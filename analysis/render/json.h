/* The report as JSON. docs/json.md describes it. */
#pragma once

#include "analysis/compare/compare.h"
#include "analysis/render/json_stream.h"
#include "analysis/report/report.h"

#define JSON_SCHEMA_VERSION 1

/* `operations` is in the timeline's order, and other parts index into it. */
void json_print_report(FILE *file, const struct report *report);

json_t *json_comparison(const struct comparison *comparison);

/* Prints a whole document, and takes the reference to it. */
void json_print(FILE *file, json_t *value);
