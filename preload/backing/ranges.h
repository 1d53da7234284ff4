/* Ranges of addresses, compared as numbers: they need not belong to one object. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline bool range_holds(const void *start, size_t length, const void *part, size_t size)
{
    uintptr_t offset = (uintptr_t)part - (uintptr_t)start;
    return offset < length && size <= length - offset;
}

static inline bool ranges_overlap(const void *a, size_t a_length, const void *b, size_t b_length)
{
    return (uintptr_t)a - (uintptr_t)b < b_length || (uintptr_t)b - (uintptr_t)a < a_length;
}
