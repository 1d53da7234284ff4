/*
 * An operation from close by. Each text is a list with semicolons, or empty where there is nothing
 * to say, and is for g_free(). Text from the trace is not escaped.
 */
#pragma once

#include "analysis/timeline/timeline.h"

char *describe_caller(const struct caller *caller); /* which may be NULL */
char *describe_host(const struct operation *operation);
char *describe_boost(const struct operation *operation);
char *describe_tracer(const struct operation *operation);

/* 358 ms; CPU 1.20 ms user, 355 ms system; 262 k faults; 12.0 us in no traced call */
char *describe_phase_time(const struct phase *phase);
