/* The folder that -o names for a transition's or a mark's events. */
#pragma once

#include <stdbool.h>

/*
 * Like `mkdir -p`, but root's umask must not close a part of a spool to its users. So where it has
 * closed a new folder, that folder gets the owner, group and mode of its parent, and the files in
 * it follow tracepoints/spool_access.h. A parent where everyone may write, such as /tmp, counts
 * only if it is `spool`, the server's, which may be NULL. On failure errno has the cause.
 */
bool trace_output_make(const char *path, const char *spool);
