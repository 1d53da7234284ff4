/* Reads spool files, also while their writers are still at work. */
#pragma once

#include <stdio.h>

#include "analysis/source/reader.h"
#include "common/units.h"

/*
 * Each `process` event measures the clock offset anew. Measurements this close are the same clock;
 * a time namespace, a CRIU restore or a reboot moves it by far more.
 */
#define SAME_CLOCK_NS (10 * NS_PER_MS)

/* The clock offsets met so far. One container's files share them, which keeps events in order. */
GHashTable *spool_clocks_new(void);

/* Whether a file's name says that a write to it failed, also once it has been rotated. */
bool spool_is_cut(const char *path);

/*
 * `path` names the file in messages, and says by its suffix whether the writer gave up. `offset` is
 * 0, or that of a `process` event to start from.
 */
bool spool_read(FILE *file, const char *path, uint64_t offset, GHashTable *clocks,
                struct reader *reader, GError **error);
