/*
 * A store file holds one staging buffer of one checkpoint. Numbers are little-endian.
 *
 *     0            the header, padded with zeros to 4 KiB
 *     4 KiB        the index: one hash for each 32 KiB block of the buffer, padded to 4 KiB
 *     data_offset  the buffer's bytes in their own order, from the next multiple of 2 MiB, and
 *                  padded to one
 *
 * A hash is XXH3-128 without a seed, low half first. A last block that the buffer does not fill is
 * hashed as if zeros followed. A hash of 0 says that the block is zeros, or was left in the
 * process; its place in the file is never read, and is a hole wherever 2 MiB of such blocks meet.
 *
 * A block is right only if all of this holds:
 *
 *  1. The header is the one that the process remembers. Its id is random and new for each
 *     checkpoint, so no other file passes.
 *  2. The index has the hash that the header states.
 *  3. The block has the hash that the index states.
 *
 * The first two are checked before a restore starts, and the third as the driver asks for a block.
 *
 * A file is written without a name or, where that cannot be, under one that ends in ".partial". The
 * header is written last; then the file is synced, gets its name, and its folder is synced. So a
 * file with a name of the form STORE_NAME_FORMAT was whole when it got that name.
 *
 * The exception is a file that is arriving from a registry. It has its header and its index, and
 * its writer holds a write lock (F_OFD_SETLK) from the first segment that is not whole to the
 * file's end. A reader waits for that lock. If the writer dies, the lock goes and the rest fails
 * its hashes.
 */
#pragma once

#include <stddef.h>

#include "common/store/hash.h"
#include "common/units.h"

#define STORE_MAGIC "CKSTORE"
#define STORE_VERSION 1

#define STORE_BLOCK (32 * KIB)
#define STORE_SEGMENT (2 * MIB) /* the unit of room, and of reading and writing */
#define STORE_BLOCKS_PER_SEGMENT (STORE_SEGMENT / STORE_BLOCK)
#define STORE_INDEX_OFFSET (4 * KIB) /* also the alignment that direct I/O gets */
#define STORE_LENGTH_MAX (16384 * GIB)

/* The writer's pid, for people, and the id. */
#define STORE_NAME_FORMAT "ckscope-%d-%s.store"
#define STORE_PARTIAL_SUFFIX ".partial"

struct store_id {
    uint8_t bytes[16];
};

struct store_header {
    char magic[8];
    uint32_t version;
    uint32_t reserved; /* 0 */
    struct store_id id;
    uint64_t length;               /* of the staging buffer */
    uint64_t memory_bytes;         /* of it, left in the process by a write that failed */
    struct store_hash index_hash;  /* of the index with its padding */
    struct store_hash header_hash; /* of the fields above */
};
_Static_assert(sizeof(struct store_header) == 80, "the header has no padding");

struct store_layout {
    size_t segments;
    size_t index_size; /* with its padding */
    uint64_t data_offset;
    uint64_t file_size;
};

struct store_layout store_layout_of(uint64_t length);

struct store_id_text {
    char text[2 * sizeof(struct store_id) + 1];
};

struct store_id_text store_id_text(struct store_id id);

/* Completes a header whose id, length and memory_bytes are set. */
void store_header_seal(struct store_header *header, const struct store_hash *index);

enum store_verdict {
    STORE_IS_WHOLE,
    STORE_IS_SHORT,
    STORE_IS_NEWER,
    STORE_IS_DAMAGED, /* or is no store file at all */
};

/* `header` is the start of a file of that size, with zeros for what the file lacks. */
enum store_verdict store_header_check(const struct store_header *header, uint64_t file_size);

/* For a header that has passed. `index` has its layout's index_size. */
enum store_verdict store_index_check(const struct store_header *header,
                                     const struct store_hash *index);
