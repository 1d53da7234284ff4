/* Reading a file of the store's format (common/store/format.h), with each block checked. */
#pragma once

#include "common/error.h"
#include "common/store/format.h"

/* Reads every block on all cores. `name` is the file's for messages. */
bool store_verify(const char *path, const char *name, GError **error);
