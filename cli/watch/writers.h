/* Whether the process that wrote a spool file still lives, as far as this host can tell. */
#pragma once

#include "analysis/live/live.h"

struct writers *writers_new(void);
void writers_free(struct writers *writers);

/* Drops what is known of other pid namespaces. Call it before each pass. */
void writers_look_again(struct writers *writers);

/* Whether the stream's process may come back to write more. In doubt, true for a day. */
bool writers_may_return(void *writers, const struct stream *stream);

/* A listener's `has_writer_left`. */
bool writers_has_left(void *writers, const struct stream *stream);
