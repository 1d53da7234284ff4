/* One line of the doctor's output. Nothing is found wrong without a remedy. */
#pragma once

#include <glib.h>

void verdict_ok(const char *topic, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Tracing works, but something may be slow or fail later. */
void verdict_warning(const char *topic, const char *remedy, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* A checkpoint cannot be made, or cannot be traced. */
void verdict_problem(const char *topic, const char *remedy, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* It could not be checked. The remedy says how it could. */
void verdict_unknown(const char *topic, const char *remedy, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

unsigned verdict_problem_count(void);

/* Those that a child process has printed. */
void verdict_add_problems(unsigned count);
