/* A point in time, as people type it. */
#pragma once

#include <stdint.h>

#include "common/error.h"

/*
 * "2h", "3 days ago", "yesterday 14:00", "monday", "2030-01-31T14:05Z", "31 Jan", "@1896098700".
 * The zone is the local one unless it is given. Where the year or the day is left out, the latest
 * time that fits and has passed is taken.
 */
bool parse_date(const char *what, const char *text, int64_t *unix_ns, GError **error);

/* Whether the word can only be more of a date that the shell has split. */
bool continues_date(const char *word);
