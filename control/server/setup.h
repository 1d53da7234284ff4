/* How a process was started: with the preload or without, and with which of its settings. */
#pragma once

#include "control/server/process.h"

#define PRELOAD_NAME "libckscope.so"

enum setup_sink {
    SETUP_NO_SINK,
    SETUP_SPOOL,
    SETUP_LTTNG,
    SETUP_UNKNOWN_SINK, /* the process has overwritten its environment */
};

/* Folders are absolute, as the process sees them, and NULL if not set. */
struct setup {
    bool has_preload;
    bool has_loaded_lttng;
    char *driver; /* the version in the name of the libcuda that it has loaded, or NULL */
    enum setup_sink sink;
    char *spool;
    char *store;
    char *labels; /* without the rank; NULL for none */
    bool boosts;
    bool reuses_store;
    char **environment;
};

void setup_read(pid_t pid, const GArray *mappings, struct setup *setup);
void setup_clear(struct setup *setup);

/* "stock", "boost" or "store" */
const char *setup_mode(const struct setup *setup);
