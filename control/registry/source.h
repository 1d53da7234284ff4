/* A local snapshot, as files of blocks: what a push sends, and what a pull need not fetch. */
#pragma once

#include "common/for_each.h"
#include "control/registry/catalog.h"

struct source_file {
    struct catalog_file record;
    struct file_data data;
    char *path;
    uint32_t first_place;
    struct store_hash *index; /* of a store file; else NULL */
};

struct source {
    GPtrArray *files; /* struct source_file *, in the order in which a restore needs them */
    uint32_t places;
    uint64_t bytes, data_bytes; /* the second leaves out the zeros of store files */
};

struct source *source_open(const char *folder, GError **error);
void source_free(struct source *source);

typedef struct source Source; /* for g_autoptr */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Source, source_free)

/* Reads blocks, and keeps the last one's file open. It starts as zeros. */
struct block_reader {
    const struct source_file *file;
    int fd;
};

/* Fills all STORE_BLOCK bytes. */
bool block_read(struct block_reader *reader, const struct source_file *file, uint32_t position,
                char *into, GError **error);
void block_reader_close(struct block_reader *reader);

typedef struct block_reader BlockReader; /* for g_auto */
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BlockReader, block_reader_close)

typedef bool block_visitor(struct block_reader *reader, const struct source_file *file,
                           uint32_t position, void *data, GError **error);

/* On all cores, for each place that a store file's index does not show to be zeros. */
void source_visit(const struct source *source, block_visitor *visitor, void *data);
