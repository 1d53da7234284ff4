/* `ckscope probe --cold-start`: a snapshot and a restore, stock and with the store. */
#pragma once

#include "common/error.h"

/* `caller` is probe-caller with its options. `output` and `store` are the user's, or NULL. */
bool probe_cold_start(char **caller, const char *output, const char *store, bool verbose,
                      GError **error);
