#include "common/store/format.h"

#include <stdio.h>
#include <string.h>

struct store_layout store_layout_of(uint64_t length)
{
    size_t segments = round_up(length, STORE_SEGMENT) / STORE_SEGMENT;
    size_t hashes_size = segments * STORE_BLOCKS_PER_SEGMENT * sizeof(struct store_hash);
    size_t index_size = round_up(hashes_size, STORE_INDEX_OFFSET);
    uint64_t data_offset = round_up(STORE_INDEX_OFFSET + index_size, STORE_SEGMENT);
    return (struct store_layout){
        .segments = segments,
        .index_size = index_size,
        .data_offset = data_offset,
        .file_size = data_offset + segments * STORE_SEGMENT,
    };
}

struct store_id_text store_id_text(struct store_id id)
{
    struct store_id_text hex;
    for (size_t i = 0; i < sizeof id.bytes; i++)
        snprintf(hex.text + 2 * i, 3, "%02x", id.bytes[i]);
    return hex;
}

static struct store_hash hash_of_header(const struct store_header *header)
{
    return store_hash_of(header, offsetof(struct store_header, header_hash));
}

static struct store_hash hash_of_index(const struct store_header *header,
                                       const struct store_hash *index)
{
    return store_hash_of(index, store_layout_of(header->length).index_size);
}

void store_header_seal(struct store_header *header, const struct store_hash *index)
{
    memcpy(header->magic, STORE_MAGIC, sizeof header->magic);
    header->version = STORE_VERSION;
    header->index_hash = hash_of_index(header, index);
    header->header_hash = hash_of_header(header);
}

enum store_verdict store_header_check(const struct store_header *header, uint64_t file_size)
{
    if (file_size < sizeof *header)
        return STORE_IS_SHORT;
    if (memcmp(header->magic, STORE_MAGIC, sizeof header->magic) != 0)
        return STORE_IS_DAMAGED;
    if (header->version > STORE_VERSION)
        return STORE_IS_NEWER;
    if (header->version == 0 || !store_hash_equal(header->header_hash, hash_of_header(header)) ||
        header->length == 0 || header->length > STORE_LENGTH_MAX ||
        header->memory_bytes > header->length)
        return STORE_IS_DAMAGED;
    return file_size < store_layout_of(header->length).file_size ? STORE_IS_SHORT : STORE_IS_WHOLE;
}

enum store_verdict store_index_check(const struct store_header *header,
                                     const struct store_hash *index)
{
    return store_hash_equal(header->index_hash, hash_of_index(header, index)) ? STORE_IS_WHOLE
                                                                              : STORE_IS_DAMAGED;
}
