/* Learning through fanotify which files are read in our mount namespace, by others than us. */
#pragma once

#include "control/run/inputs.h"

struct reads *reads_begin(GError **error);

/* Takes what the kernel has queued. Call it every so often. */
void reads_collect(struct reads *reads);

/* Counts the old files that a hook's command names, as what hooks read is hidden. It may be NULL.
 */
void reads_add_named(struct reads *reads, const char *command);

/*
 * The inputs of the tree below `server`, without what lies below the paths of `apart`. `words` are
 * its command and environment. Fails if one has changed since the start began.
 */
GArray *reads_list_inputs(struct reads *reads, pid_t server, char **apart, char **words,
                          GError **error);

void reads_end(struct reads *reads);
