/* Where the rest of ckscope is, relative to the running `ckscope`: built, installed or bundled. */
#pragma once

#include "common/error.h"
#include "control/server/setup.h" /* PRELOAD_NAME */

/* The absolute path of libckscope.so. */
char *find_preload_library(GError **error);

/* The absolute path of a file or folder in lib/ckscope/: "replay", "sink-lttng.so". */
char *find_private_file(const char *name, GError **error);

/* A program beside `ckscope`, as in the bundle, or else on the PATH. NULL if there is none. */
char *find_bundled_program(const char *name);

/* In the bundle, points libbabeltrace2 at the bundle's plugins, through the environment. */
void use_bundled_plugins(void);
