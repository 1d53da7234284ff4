/* One of the driver's copies, of any length and to any offset, into or out of a stored buffer. */
#pragma once

#include "preload/store/buffer.h"

/* What the file does not take goes to memory. Returns whether all was zeros, and needed no place.
 */
bool stored_write(struct stored_buffer *buffer, size_t offset, const char *from, size_t size);

bool stored_is_zero(const struct stored_buffer *buffer, size_t offset, size_t size);

/* Unless the result is STORE_FINE, `into` may hold wrong bytes. */
enum store_problem stored_read(struct stored_buffer *buffer, char *into, size_t offset,
                               size_t size);
