/* Whether a process has the preload, and how the preload is set up there. */
#pragma once

#include "common/setup_page.h"
#include "control/server/process.h"

#define PRELOAD_NAME "libckscope.so"

/* Folders are absolute, as the process sees them, and NULL if not in use. */
struct setup {
    bool has_preload;
    bool has_loaded_lttng; /* CRIU cannot dump it then, whatever its sink is now */
    char *driver;          /* the version in the name of the libcuda that it has loaded, or NULL */
    enum setup_sink sink;
    bool lttng_failed; /* `sink` is what stepped in */
    char *spool;
    char *store;
    char *labels; /* without the rank; NULL for none */
    bool boosts;
    bool boost_stays_off; /* boost or the store was asked for, but the driver does not suit */
    bool reuses_store;
    bool denies_io_uring;
    bool holds_late_threads;
    struct stop_counts stops;
    char **environment; /* has the variables that lead to its LTTng session */
};

void setup_read(pid_t pid, const GArray *mappings, struct setup *setup);
void setup_clear(struct setup *setup);

/* "stock", "boost" or "store" */
const char *setup_mode(const struct setup *setup);

/* As they are now. Zeros if they cannot be read. */
struct stop_counts setup_read_stops(pid_t pid);
