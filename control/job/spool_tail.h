/* What one process adds to a spool from now on. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "common/error.h"

/*
 * `pid` is as the process sees it, in the namespace `pid_ns`, which is 0 if unknown. The folder
 * stays within reach if the process ends.
 */
struct spool_tail *spool_tail_start(const char *spool, pid_t pid, uint64_t pid_ns);

/*
 * Copies the new events into `folder` as spool files of its own, unless the spool is in there
 * already.
 */
bool spool_tail_copy(struct spool_tail *tail, const char *folder, GError **error);

void spool_tail_free(struct spool_tail *tail);
