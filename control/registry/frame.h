/* Frames: compressed, and encrypted if there is a key. catalog.h has their format. */
#pragma once

#include "control/registry/catalog.h"

struct digest digest_of(const void *bytes, size_t size);

struct digest_text {
    char text[sizeof "sha256:" + 2 * sizeof(struct digest)];
};

struct digest_text digest_text(struct digest digest);

/* The record of a block of STORE_BLOCK bytes, and whether some bytes are those of a record. */
struct catalog_block block_identify(const void *bytes);
bool block_is(const struct catalog_block *block, const void *bytes);

struct cipher {
    bool is_on;
    struct digest key, nonce_key;
    uint64_t salt; /* unless 0, it goes into each frame, so that the blobs are new ones */
};

/* `key` may be NULL. */
struct cipher cipher_of(GBytes *key);

/* What one thread needs to pack and unpack frames. */
struct codec *codec_new(const struct cipher *cipher);
void codec_free(struct codec *codec);

typedef struct codec Codec; /* for g_autoptr */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Codec, codec_free)

/* Appends the frame of `count` blocks to `blob`, and returns its size. */
size_t frame_pack_blocks(struct codec *codec, const struct catalog_block *blocks, size_t count,
                         const void *content, GString *blob);

/* Blocks in a row. Those of a frame are put in order only as they are copied, to save a pass. */
struct blocks {
    const char *bytes;
    size_t to_odd_bytes; /* from the even ones, if they lie apart; or 0 */
};

struct blocks blocks_from(struct blocks blocks, size_t number);
void blocks_copy(char *into, struct blocks blocks, size_t size);

/* The checked blocks, which last until the codec's next use, or no bytes. It spoils `frame`. */
struct blocks frame_unpack_blocks(struct codec *codec, const struct catalog_block *records,
                                  size_t count, void *frame, size_t size);

/* The same for the catalog and the sample, which `name` tells apart. Only a key checks these. */
GBytes *frame_pack(const struct cipher *cipher, const char *name, GBytes *content);
GBytes *frame_unpack(const struct cipher *cipher, const char *name, void *frame, size_t size,
                     uint64_t largest_content);
