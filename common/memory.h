/* Reading through a pointer that the host or the driver gave, without the risk of a fault. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool memory_is_readable(const void *address, size_t size);

/* Copies, or returns false if any of the bytes cannot be read. */
bool memory_read(void *into, const void *from, size_t size);
