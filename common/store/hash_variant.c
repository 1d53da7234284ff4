/* xxHash picks its instructions as it is compiled, so this file is compiled once for each set. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "common/store/hash.h"

struct store_hash STORE_HASH_VARIANT(const void *bytes, size_t size) {
    XXH128_hash_t hash = XXH3_128bits(bytes, size);
    return (struct store_hash){hash.low64, hash.high64};
}
