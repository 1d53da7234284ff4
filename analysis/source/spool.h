/* Reads spool files, also while their writers are still at work. */
#pragma once

#include <stdio.h>

#include "analysis/source/reader.h"

/* The clock offsets met so far. Files of one machine share them, and so keep their exact order. */
GArray *spool_clocks_new(void);

/* `path` names the file in messages, and says by its suffix whether the writer gave up. */
bool spool_read(FILE *file, const char *path, GArray *clocks, struct reading *reading,
                GError **error);
