/* Files that a trace names or holds: any of them may be a FIFO or a device. */
#pragma once

#include <glib.h>
#include <stdio.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

/* Opens a regular file for reading, without ever waiting. Anything else gives -1 and errno. */
int open_regular(const char *path);
FILE *fopen_regular(const char *path, GError **error);

/* The paths of a folder's entries, sorted. */
GPtrArray *list_folder(const char *folder, GError **error);

/* Removes a folder of our own and the files directly in it. */
void remove_flat_folder(const char *folder);
