/* Files of the store's format (common/store/format.h), with each block that is read checked. */
#pragma once

#include "common/error.h"
#include "common/store/format.h"

struct store_reader {
    int fd;
    struct store_header header;
    struct store_layout layout;
    struct store_hash *index;
};

/*
 * These return a fault, in words that follow the file's name, or NULL. `expected` is the hash of
 * the header, or zeros for any. The reader must be closed whatever the outcome.
 */
const char *store_reader_open(struct store_reader *reader, const char *path,
                              struct store_hash expected);

/* Reads whole blocks, none of which may be a block of zeros. */
const char *store_reader_read(const struct store_reader *reader, size_t first, size_t count,
                              void *buffer);

/* How many blocks from `first` on are all zeros, or all not. At most `most`. */
size_t store_reader_count_alike(const struct store_reader *reader, size_t first, size_t most);

void store_reader_close(struct store_reader *reader);

/* Reads every block on all cores. `name` is what messages call the file. */
bool store_verify(const char *path, const char *name, struct store_hash expected, GError **error);

#define STORE_FAULT "%s %s; copy the snapshot again"

/* The hash of the file's header, or zeros. */
struct store_hash store_header_hash(const char *path);

/* Fills `buffer` with so many bytes from that offset. On failure it sets errno. */
typedef bool store_source(void *buffer, size_t size, uint64_t offset, void *data);

/* Writes and syncs a new file. `buffer` is a parallel task's. On failure errno is set. */
bool store_write_file(const char *path, uint64_t length, store_source *source, void *data,
                      void *buffer);
