/*
 * Checks a trace's metadata before Babeltrace does, because Babeltrace hangs on truncated metadata.
 */
#pragma once

#include <stddef.h>

enum metadata_kind {
    METADATA_OURS,
    METADATA_FOREIGN, /* a sound trace that declares none of our events */
    METADATA_EMPTY,   /* as a running session leaves it */
    METADATA_DAMAGED,
    METADATA_NOT_CTF,
};

enum metadata_kind ctf_metadata_classify(const char *bytes, size_t size);
