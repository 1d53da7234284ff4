/*
 * A snapshot in a registry, version 1. It is an OCI artifact:
 *
 *     manifest     artifactType ARTIFACT_TYPE, which ends in the version, and the empty config.
 *                  Its annotations name the cipher and the date, and hold a sample of the blocks'
 * digests, as a frame in base64, by which a push finds the most alike of the repository's tags
 *     layer 0      the catalog, as one frame
 *     layers 1...  blobs of frames, each frame with up to 32 blocks of 32 KiB. They include every
 *                  blob of another snapshot from which this one takes a block
 *
 * A frame is one byte and then a zstd frame, which a skippable one may follow. If that byte is 1,
 * the zstd frame has the even bytes of the content and then the odd ones, which suits weights of 16
 * bits; if it is 0, the content as it is. With a key, all that is encrypted by AES-256-GCM, between
 * a nonce of 12 bytes and a tag of 16. The associated data is "catalog", "sample", or the records
 * of the frame's blocks. The nonce is an HMAC-SHA-256 of the SHA-256 of that and of the plain text,
 * so an interrupted push makes the same blobs again. The keys of the cipher and of that HMAC are
 * HMACs of the user's key (frame.c).
 *
 * The catalog is a struct catalog_header and then five arrays, in the order of its counts. Numbers
 * are little-endian. The blobs divide the frames among them in order, and the frames the blocks.
 * The files divide the places: one for each 32 KiB of a file, or of a store file's buffer. A place
 * is 0 for zeros, and otherwise 1 more than the number of a block. A store file's index is not
 * sent, since the blocks' hashes make it up.
 *
 * No byte is written before it is checked. A reference by digest vouches for the manifest, and the
 * manifest's digest of the catalog for that. With a key, the tags vouch for the catalog and for
 * each frame. Without one, the catalog's SHA-256 vouches for each block. Blocks from a local
 * snapshot are always checked by SHA-256. A pull with a key refuses a snapshot that is not
 * encrypted.
 *
 * It does not defend against:
 *
 *  - whoever has the key. They can make any snapshot, which runs as root, and with the registry's
 *    help they can change the frames behind a digest;
 *  - without a key, whoever can write to the tag. Name a digest then;
 *  - a registry that withholds a snapshot, or gives another of the same key under a tag. `run`
 *    checks that the snapshot is of its own command and files, and `restore` cannot;
 *  - what sizes and dates tell: how well each blob compresses, and which snapshots of one key share
 * blobs or frames;
 *  - the reading of a deleted snapshot's blocks, by one who has the key, from blobs that a later
 *    snapshot has kept alive.
 */
#pragma once

#include "common/error.h"
#include "common/store/format.h"

#define ARTIFACT_FAMILY "application/vnd.ckscope.snapshot.v"
#define ARTIFACT_TYPE ARTIFACT_FAMILY "1"

#define FRAME_BLOCKS 32
#define FRAME_CONTENT (FRAME_BLOCKS * STORE_BLOCK)
#define LARGEST_FRAME (FRAME_CONTENT + 8 * KIB)
#define BLOB_FRAMES 64

/* The limits. The catalog's is reached at about 1 TiB of blocks that are not zeros. */
#define LARGEST_CATALOG UINT64_C(2000000000)
#define LARGEST_SNAPSHOT (4096 * GIB) /* zeros included */
#define MOST_FILES 1000000

struct digest {
    uint8_t bytes[32]; /* SHA-256 */
};

struct catalog_header {
    char magic[12];
    uint32_t blobs, frames, blocks, files, places;
};

struct catalog_blob {
    struct digest digest;
    uint32_t frames;
};

struct catalog_frame {
    uint32_t size; /* in the blob */
    uint32_t blocks;
};

struct catalog_block {
    struct digest digest;
    struct store_hash hash;
};

enum file_kind {
    FILE_FOLDER,
    FILE_PLAIN,
    FILE_STORE,
};

struct catalog_file {
    char path[256]; /* below the snapshot's folder, which is "." and comes first */
    uint32_t kind;
    uint32_t mode;
    uint64_t size;
    struct store_header header; /* of a store file */
};

_Static_assert(sizeof(struct catalog_header) == 32 && sizeof(struct catalog_blob) == 36 &&
                   sizeof(struct catalog_block) == 48 && sizeof(struct catalog_file) == 352,
               "the records have no padding");

/* Arrays of the records above; the places are uint32_t. */
struct catalog {
    GArray *blobs, *frames, *blocks, *files, *places;
};

#define BLOB_AT(catalog, i) (&g_array_index((catalog)->blobs, struct catalog_blob, i))
#define FRAME_AT(catalog, i) (&g_array_index((catalog)->frames, struct catalog_frame, i))
#define BLOCK_AT(catalog, i) (&g_array_index((catalog)->blocks, struct catalog_block, i))
#define FILE_AT(catalog, i) (&g_array_index((catalog)->files, struct catalog_file, i))
#define PLACE_AT(catalog, i) g_array_index((catalog)->places, uint32_t, i)

struct catalog *catalog_new(void);
void catalog_free(struct catalog *catalog);

typedef struct catalog Catalog; /* for g_autoptr */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Catalog, catalog_free)

uint64_t catalog_size(const struct catalog *catalog);
GBytes *catalog_encode(const struct catalog *catalog);

/* Every number in the result leads to a record that exists. The message follows a name. */
struct catalog *catalog_decode(GBytes *bytes, GError **error);

/* Where one blob's records lie. */
struct blob_span {
    const struct catalog_blob *blob;
    uint32_t first_frame;
    uint32_t first_block, blocks;
    uint64_t size;
};

/* struct blob_span, one for each blob. */
GArray *catalog_spans(const struct catalog *catalog);

/* The part of a file that its places divide. */
struct file_data {
    uint64_t offset, length;
    uint32_t places;
};

struct file_data catalog_file_data(const struct catalog_file *file);
