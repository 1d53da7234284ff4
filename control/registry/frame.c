#include "control/registry/frame.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <string.h>
#include <zstd.h>

#define NONCE_SIZE 12
#define TAG_SIZE 16
#define LEVEL 1

enum layout {
    AS_IT_IS,
    EVEN_THEN_ODD,
};

struct codec {
    struct cipher cipher;
    EVP_CIPHER_CTX *gcm;
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
    char apart[FRAME_CONTENT], content[FRAME_CONTENT];
};

struct span {
    const void *bytes;
    size_t size;
};

struct digest digest_of(const void *bytes, size_t size)
{
    struct digest digest;
    SHA256(bytes, size, digest.bytes);
    return digest;
}

struct digest_text digest_text(struct digest digest)
{
    struct digest_text hex = {"sha256:"};
    for (size_t i = 0; i < sizeof digest.bytes; i++)
        snprintf(hex.text + strlen("sha256:") + 2 * i, 3, "%02x", digest.bytes[i]);
    return hex;
}

struct catalog_block block_identify(const void *bytes)
{
    return (struct catalog_block){digest_of(bytes, STORE_BLOCK), store_hash_of(bytes, STORE_BLOCK)};
}

/* The store's hash is ten times as fast, and turns most others away. */
bool block_is(const struct catalog_block *block, const void *bytes)
{
    if (!store_hash_equal(block->hash, store_hash_of(bytes, STORE_BLOCK)))
        return false;
    struct digest digest = digest_of(bytes, STORE_BLOCK);
    return memcmp(&digest, &block->digest, sizeof digest) == 0;
}

static struct digest keyed_digest(struct span key, struct span message)
{
    struct digest digest;
    HMAC(EVP_sha256(), key.bytes, (int)key.size, message.bytes, message.size, digest.bytes, NULL);
    return digest;
}

static struct span span_of_text(const char *text)
{
    return (struct span){text, strlen(text)};
}

struct cipher cipher_of(GBytes *key)
{
    if (!key)
        return (struct cipher){.is_on = false};
    struct span users = {g_bytes_get_data(key, NULL), g_bytes_get_size(key)};
    return (struct cipher){true, keyed_digest(users, span_of_text("ckscope 1 cipher")),
                           keyed_digest(users, span_of_text("ckscope 1 nonce")), 0};
}

struct codec *codec_new(const struct cipher *cipher)
{
    struct codec *codec = g_new(struct codec, 1);
    codec->cipher = *cipher;
    codec->gcm = EVP_CIPHER_CTX_new();
    codec->compressor = ZSTD_createCCtx();
    codec->decompressor = ZSTD_createDCtx();
    if (!codec->gcm || !codec->compressor || !codec->decompressor ||
        !EVP_CipherInit_ex(codec->gcm, EVP_aes_256_gcm(), NULL, cipher->key.bytes, NULL, -1))
        g_error("zstd or OpenSSL cannot start");
    return codec;
}

void codec_free(struct codec *codec)
{
    EVP_CIPHER_CTX_free(codec->gcm);
    ZSTD_freeCCtx(codec->compressor);
    ZSTD_freeDCtx(codec->decompressor);
    g_free(codec);
}

/* In place. `frame` is the nonce, `size` bytes of text and the tag. */
static bool run_gcm(struct codec *codec, bool encrypts, struct span associated, uint8_t *frame,
                    size_t size)
{
    uint8_t *text = frame + NONCE_SIZE, *tag = text + size;
    int count;
    return EVP_CipherInit_ex(codec->gcm, NULL, NULL, NULL, frame, encrypts) &&
           (encrypts || EVP_CIPHER_CTX_ctrl(codec->gcm, EVP_CTRL_GCM_SET_TAG, TAG_SIZE, tag)) &&
           EVP_CipherUpdate(codec->gcm, NULL, &count, associated.bytes, (int)associated.size) &&
           EVP_CipherUpdate(codec->gcm, text, &count, text, (int)size) &&
           EVP_CipherFinal_ex(codec->gcm, tag, &count) > 0 &&
           (!encrypts || EVP_CIPHER_CTX_ctrl(codec->gcm, EVP_CTRL_GCM_GET_TAG, TAG_SIZE, tag));
}

static void seal(struct codec *codec, struct span associated, uint8_t *frame, size_t size)
{
    struct digest both[] = {digest_of(associated.bytes, associated.size),
                            digest_of(frame + NONCE_SIZE, size)};
    struct span key = {&codec->cipher.nonce_key, sizeof(struct digest)};
    struct digest nonce = keyed_digest(key, (struct span){both, sizeof both});
    memcpy(frame, nonce.bytes, NONCE_SIZE);
    if (!run_gcm(codec, true, associated, frame, size))
        g_error("OpenSSL cannot encrypt");
}

/* Returns the layout's byte and the zstd frame, or nothing. */
static struct span open_frame(struct codec *codec, struct span associated, uint8_t *frame,
                              size_t size)
{
    if (!codec->cipher.is_on)
        return (struct span){frame, size};
    size_t inner = size - NONCE_SIZE - TAG_SIZE;
    bool is_sound = size > NONCE_SIZE + TAG_SIZE && run_gcm(codec, false, associated, frame, inner);
    return is_sound ? (struct span){frame + NONCE_SIZE, inner} : (struct span){0};
}

/*
 * Weights have no repeats but chance ones, which cost more than they save. So the halves get a
 * search that finds next to none, and are left to zstd's entropy coder.
 */
static size_t compress(struct codec *codec, enum layout layout, struct span content, void *into)
{
    ZSTD_CCtx_reset(codec->compressor, ZSTD_reset_session_and_parameters);
    ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_compressionLevel, LEVEL);
    if (layout == EVEN_THEN_ODD) {
        ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_minMatch, 7);
        ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_hashLog, 6);
    }
    size_t size = ZSTD_compress2(codec->compressor, into, ZSTD_compressBound(content.size),
                                 content.bytes, content.size);
    if (ZSTD_isError(size))
        g_error("zstd cannot compress: %s", ZSTD_getErrorName(size));
    return size;
}

static size_t append_frame(struct codec *codec, struct span associated, enum layout layout,
                           struct span content, GString *blob)
{
    struct {
        uint32_t magic, size;
        uint64_t value;
    } salt = {ZSTD_MAGIC_SKIPPABLE_START, sizeof salt.value, codec->cipher.salt};
    size_t start = blob->len, lead = codec->cipher.is_on ? NONCE_SIZE : 0;
    g_string_set_size(blob,
                      start + lead + 1 + ZSTD_compressBound(content.size) + sizeof salt + TAG_SIZE);
    uint8_t *frame = (uint8_t *)blob->str + start;
    frame[lead] = layout;
    size_t size = 1 + compress(codec, layout, content, frame + lead + 1);
    if (salt.value) {
        memcpy(frame + lead + size, &salt, sizeof salt);
        size += sizeof salt;
    }
    if (codec->cipher.is_on) {
        seal(codec, associated, frame, size);
        size += NONCE_SIZE + TAG_SIZE;
    }
    g_string_truncate(blob, start + size);
    return size;
}

static struct span take_apart(char *restrict apart, const char *restrict content, size_t size)
{
    for (size_t i = 0; i < size / 2; i++) {
        apart[i] = content[2 * i];
        apart[size / 2 + i] = content[2 * i + 1];
    }
    return (struct span){apart, size};
}

struct blocks blocks_from(struct blocks blocks, size_t number)
{
    blocks.bytes += number * STORE_BLOCK / (blocks.to_odd_bytes ? 2 : 1);
    return blocks;
}

void blocks_copy(char *restrict into, struct blocks blocks, size_t size)
{
    const char *restrict even = blocks.bytes, *restrict odd = even + blocks.to_odd_bytes;
    if (!blocks.to_odd_bytes) {
        memcpy(into, blocks.bytes, size);
        return;
    }
    for (size_t i = 0; i < size / 2; i++) {
        into[2 * i] = even[i];
        into[2 * i + 1] = odd[i];
    }
    if (size % 2)
        into[size - 1] = even[size / 2];
}

/* The block in the middle decides. Its halves are tried apart, as zstd codes a frame's apart. */
static enum layout choose_layout(struct codec *codec, const char *content, size_t count)
{
    struct span block = {content + count / 2 * STORE_BLOCK, STORE_BLOCK};
    take_apart(codec->apart, block.bytes, block.size);
    struct span even = {codec->apart, STORE_BLOCK / 2}, odd = {codec->apart + even.size, even.size};
    size_t apart = compress(codec, EVEN_THEN_ODD, even, codec->content) +
                   compress(codec, EVEN_THEN_ODD, odd, codec->content);
    return apart < compress(codec, AS_IT_IS, block, codec->content) ? EVEN_THEN_ODD : AS_IT_IS;
}

size_t frame_pack_blocks(struct codec *codec, const struct catalog_block *blocks, size_t count,
                         const void *content, GString *blob)
{
    enum layout layout = choose_layout(codec, content, count);
    struct span laid_out = {content, count * STORE_BLOCK};
    if (layout == EVEN_THEN_ODD)
        laid_out = take_apart(codec->apart, content, laid_out.size);
    return append_frame(codec, (struct span){blocks, count * sizeof *blocks}, layout, laid_out,
                        blob);
}

struct blocks frame_unpack_blocks(struct codec *codec, const struct catalog_block *records,
                                  size_t count, void *frame, size_t size)
{
    struct span opened =
        open_frame(codec, (struct span){records, count * sizeof *records}, frame, size);
    const uint8_t *layout = opened.bytes;
    size_t content_size = count * STORE_BLOCK;
    if (!opened.size || *layout > EVEN_THEN_ODD ||
        ZSTD_decompressDCtx(codec->decompressor, codec->apart, content_size, layout + 1,
                            opened.size - 1) != content_size)
        return (struct blocks){0};
    struct blocks blocks = {codec->apart, *layout == EVEN_THEN_ODD ? content_size / 2 : 0};
    for (size_t i = 0; i < count && !codec->cipher.is_on; i++) {
        blocks_copy(codec->content, blocks_from(blocks, i), STORE_BLOCK);
        if (!block_is(&records[i], codec->content))
            return (struct blocks){0};
    }
    return blocks;
}

GBytes *frame_pack(const struct cipher *cipher, const char *name, GBytes *content)
{
    struct codec *codec = codec_new(cipher);
    GString *frame = g_string_new(NULL);
    append_frame(codec, span_of_text(name), AS_IT_IS,
                 (struct span){g_bytes_get_data(content, NULL), g_bytes_get_size(content)}, frame);
    codec_free(codec);
    return g_string_free_to_bytes(frame);
}

GBytes *frame_unpack(const struct cipher *cipher, const char *name, void *frame, size_t size,
                     uint64_t largest_content)
{
    struct codec *codec = codec_new(cipher);
    struct span opened = open_frame(codec, span_of_text(name), frame, size);
    codec_free(codec);
    const uint8_t *layout = opened.bytes;
    if (!opened.size || *layout != AS_IT_IS)
        return NULL;
    uint64_t content_size = ZSTD_getFrameContentSize(layout + 1, opened.size - 1);
    char *content = content_size <= largest_content ? g_malloc(content_size) : NULL;
    if (content &&
        ZSTD_decompress(content, content_size, layout + 1, opened.size - 1) == content_size)
        return g_bytes_new_take(content, content_size);
    g_free(content);
    return NULL;
}
