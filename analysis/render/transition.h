/* The report that a command prints of its own transition. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "common/error.h"

/*
 * Prints the transition `op`, its operations and their findings, whatever else `folder` holds. What
 * began before `since_unix_ns` is not read.
 */
bool print_transition(FILE *stream, const char *folder, uint64_t op, int64_t since_unix_ns,
                      bool as_json, bool verbose, GError **error);
