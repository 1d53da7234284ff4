/*
 * One folder of a CTF trace: its metadata and its streams. Babeltrace refuses a whole folder over
 * one truncated or stray file, and trusts a damaged index. So it is shown a temporary
 * folder with links to the sound streams, mended copies of the others, and no index.
 */
#pragma once

#include <stdio.h>

#include "analysis/source/ctf/layout.h"
#include "analysis/source/reader.h"

/* How much of a stream file can be read. */
struct stream_extent {
    struct ctf_stream_identity identity;
    uint64_t packets;      /* whole ones */
    uint64_t whole_bytes;  /* in those */
    uint64_t usable_bytes; /* with the packet that the end of the file cuts, if there is one */
};

struct stream_extent ctf_stream_measure(FILE *file, uint64_t size);

struct ctf_chunk {
    char *folder;
    uint8_t uuid[CTF_UUID_BYTES]; /* shared by the chunks of a rotated trace */
    uint64_t bytes;               /* usable, in all streams */
    GPtrArray *streams;
    bool has_stray_files;
    char *mended_folder;
};

struct ctf_chunk *ctf_chunk_scan(const char *folder, GError **error);
void ctf_chunk_free(struct ctf_chunk *chunk);

/* `chunks` holds struct ctf_chunk *. */
uint64_t ctf_chunks_bytes(const GPtrArray *chunks);

/* Counts the streams that are cut short, and warns of each unless `warnings` is NULL. */
unsigned ctf_chunk_report_cuts(const struct ctf_chunk *chunk, GPtrArray *warnings);

/* The folder to give to Babeltrace. It lasts until the next call, or the chunk is freed. */
const char *ctf_chunk_readable_folder(struct ctf_chunk *chunk, GError **error);
