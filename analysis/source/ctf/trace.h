/* Reads one CTF trace, whatever is wrong with it. */
#pragma once

#include "analysis/source/reader.h"

/* `chunks` holds the struct ctf_chunk * that share a UUID. */
bool ctf_read(const GPtrArray *chunks, struct reader *reader, GError **error);
