/* Where the rest of ckscope is, relative to the running `ckscope`: built, installed or bundled. */
#pragma once

#include "common/error.h"
#include "control/setup.h" /* PRELOAD_NAME */

/* The absolute path of libckscope.so. */
char *parts_find_preload(GError **error);

/* The absolute path of a file or folder in lib/ckscope/: "replay", "sink-lttng.so". */
char *parts_find(const char *name, GError **error);

/* A program beside `ckscope`, as in the bundle, or else on the PATH. NULL if there is none. */
char *parts_find_program(const char *name);

/* In the bundle, points libbabeltrace2 at the bundle's plugins, through the environment. */
void parts_offer_plugins(void);
