/*
 * The folders in which another name would have changed the server's start. fanotify does not tell
 * what was looked for in vain, so the likely places are watched: the working folder, Python's
 * folders of packages, and each folder in which more than code was read.
 *
 * A name is watched if programs look for its kind unasked, as for a package or a file of settings.
 * In a folder that was listed, so is a name that ends as a file does that was read there.
 *
 * An input's detail is "/a.json/b.json/" and then "/a.json/": the watched names that are known,
 * and those of them that are needed. A name that the start made is not needed, since a fresh
 * container lacks it.
 */
#pragma once

#include "control/run/inputs.h"

/*
 * Adds them, for the files among the inputs. `listed` owns its paths, and gains the folders through
 * whose links Hugging Face's cache was read. `words` are the command and its variables.
 */
void folders_find(GArray *inputs, GPtrArray *listed, char **words, int64_t began_ns);

/* Adds an obstacle for each name that is new, or is needed and gone. */
void folder_check(const struct input *folder, GPtrArray *obstacles);

/* Whether compilers keep their work there, which every start that shares it may write anew. */
bool is_compilers_path(const char *path);
