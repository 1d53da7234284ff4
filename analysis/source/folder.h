#pragma once

#include "analysis/source/reader.h"
#include "analysis/source/tails.h"

/*
 * Gives each event below `folder` once to `reader`, of which the caller sets `handle`, `context`
 * and `warnings`. It fails if there is no event of ours.
 */
bool read_folder(const char *folder, struct reader *reader, GError **error);

/* The same of what sources_find() has found there. With `tails`, only those of the spools. */
bool read_sources(const char *folder, const struct sources *sources, const struct tails *tails,
                  struct reader *reader, GError **error);
