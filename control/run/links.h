/*
 * The links through which a server may have reached its files. The kernel names a file by its real
 * path alone. So links are looked for in the folders above those files and in the folders that were
 * listed, and along each path that the command, a variable or a small file of the server's names.
 */
#pragma once

#include "control/run/inputs.h"

/* Adds those that lead to a file among the inputs, or to a folder above one. */
void links_find(GArray *inputs, const GPtrArray *listed_folders, char **words);
