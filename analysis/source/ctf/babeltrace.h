/* The part that runs libbabeltrace2. The long bt_* names stay behind this header. */
#pragma once

#include "analysis/source/reader.h"

struct babeltrace_listener {
    event_handler *event; /* ckscope's events, in order of time */
    void (*losses)(void *context, struct losses losses);
    void (*broken_stream)(void *context); /* one stream ends early; the others go on */
    void (*progress)(void *context);      /* some messages were read, ours or not */
    void *context;
};

/* `folders` are the chunks of one trace, and `name` is what an error calls it. */
bool babeltrace_read(const GPtrArray *folders, const char *name,
                     const struct babeltrace_listener *listener, GError **error);
