/* A stored buffer's file, from its creation to its receipt. */
#pragma once

#include "preload/store/buffer.h"

/* On failure it notes the problem, and leaves nothing behind. */
bool stored_create(struct stored_buffer *buffer, const struct mapping *staging,
                   const struct backing_context *context);

/* Afterwards the buffer has a file with a receipt, or is all in memory, or is lost. */
void stored_commit(struct stored_buffer *buffer);
