/* One LTTng session, which records the processes whose CKSCOPE_RECORDING is its number. */
#pragma once

#include "common/error.h"

struct session {
    const char *output;
    const char *number;
    char name[64];
    bool created;
};

/* Creates and starts the session. Call session_destroy() whether this fails or not. */
bool session_start(struct session *session, GError **error);

/*
 * The daemon allocates the buffers when the first process registers, which would delay a server's
 * first operation or lose its first events. So this starts a short-lived process that loads
 * `sink_module`.
 */
bool session_allocate_buffers(const struct session *session, const char *sink_module,
                              GError **error);

/* Returns when every event is in the output folder. */
bool session_destroy(struct session *session, GError **error);
