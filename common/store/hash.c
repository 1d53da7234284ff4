#include "common/store/hash.h"

struct store_hash store_hash_of(const void *bytes, size_t size)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f"))
        return store_hash_avx512f(bytes, size);
    if (__builtin_cpu_supports("avx2"))
        return store_hash_avx2(bytes, size);
#endif
    return store_hash_baseline(bytes, size);
}
