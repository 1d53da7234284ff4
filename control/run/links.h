/*
 * The links through which a server may have reached its files. The kernel names a file by its real
 * path alone. So links are looked for in the folders above those files and in the folders that were
 * listed, and along each path that the command, a variable or a small file of the server's names.
 */
#pragma once

#include "control/run/inputs.h"

#define NEVER_IN_A_PATH " \t\r\n\"'`=:,;()[]{}<>"

/*
 * Adds those that lead to a file among the inputs, or to a folder above one. Returns the path of
 * one that seems to have been moved away from them since `began_ns`, or NULL.
 */
char *links_find(GArray *inputs, const GPtrArray *listed_folders, char **words, int64_t began_ns);
