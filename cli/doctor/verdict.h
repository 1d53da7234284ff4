/* One line of the doctor's output. Every line that is not "ok" has a remedy. */
#pragma once

#include <glib.h>

void verdict_ok(const char *topic, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Tracing works, but something may be slow or fail later. */
void verdict_warning(const char *topic, const char *remedy, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* A checkpoint cannot be made, or cannot be traced. */
void verdict_problem(const char *topic, const char *remedy, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* The topic could not be checked. The remedy says how to make the check possible. */
void verdict_unknown(const char *topic, const char *remedy, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

unsigned verdict_problem_count(void);

/* Counts the problems that a child process has printed. */
void verdict_add_problems(unsigned count);
