#pragma once

#include "analysis/source/reader.h"
#include "analysis/source/tails.h"

/*
 * Gives each event below `folder` to `reader`, once. The caller sets the reader's `handle`,
 * `context` and `warnings`. Fails if there is no event of ours.
 */
bool read_folder(const char *folder, struct reader *reader, GError **error);

/* Like read_folder(), after sources_find(). With `tails`, it reads only the ends of spool files. */
bool read_sources(const char *folder, const struct sources *sources, const struct tails *tails,
                  struct reader *reader, GError **error);
