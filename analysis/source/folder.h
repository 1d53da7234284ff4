#pragma once

#include "analysis/source/reader.h"

/*
 * Gives each event below `folder` once to `reading`, of which the caller sets `handle`, `context`
 * and `warnings`. It fails if there is no event of ours.
 */
bool read_folder(const char *folder, struct reading *reading, GError **error);
