/* What every view says of the store's files. Text from the trace is not escaped. */
#pragma once

#include "analysis/describe/describe.h"

/* "on tmpfs", or "on a disk, with direct I/O". */
const char *describe_store_place(const struct event_store *store);

/* A clause, such as "the file is missing", with the errno behind it. */
struct short_text describe_store_problem(const struct event_store *store);

/* Its path and all that happened to it, in one line for g_free(). */
char *describe_store_file(const struct operation *operation, const struct event_store *file);
