/* Files that a trace names or holds: any of them may be a FIFO or a device. */
#pragma once

#include <glib.h>
#include <stdio.h>

#include "common/units.h"

/* A file's times are coarse, and may come from a file server's clock. */
#define FILE_CLOCK_SLACK_NS (2 * NS_PER_S)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

/* Opens a regular file for reading, without ever waiting. Anything else gives -1 and errno. */
int open_regular(const char *path);
FILE *fopen_regular(const char *path, GError **error);

/* The paths of a folder's entries, sorted; or NULL and errno. */
GPtrArray *list_folder(const char *folder);

/* Removes a folder of our own and the files directly in it. */
void remove_flat_folder(const char *folder);
