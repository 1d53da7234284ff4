#include "preload/copy/vector.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static void copy_portably(void *into, const void *from, size_t size)
{
    memcpy(into, from, size);
}

static const struct vector_copy portable = {"memcpy", copy_portably, copy_portably};

#define LINE 64
#define EVICTION_STEP 4096

/* A line copier moves whole cache lines to an aligned address, past the cache. */
typedef void line_copier(char *into, const char *from, size_t size);
typedef void line_evictor(const char *from, size_t size);

static void order_stores(void);

static void copy_with(line_copier *copy, line_evictor *evict, char *into, const char *from,
                      size_t size)
{
    size_t head = (LINE - (uintptr_t)into % LINE) % LINE;
    head = head < size ? head : size;
    size_t end = head + (size - head) / LINE * LINE;

    memcpy(into, from, head);
    for (size_t at = head; at < end; at += EVICTION_STEP) {
        size_t step = end - at < EVICTION_STEP ? end - at : EVICTION_STEP;
        copy(into + at, from + at, step);
        if (evict)
            evict(from + at, step);
    }
    memcpy(into + end, from + end, size - end);
    order_stores();
}

#define COPY_FUNCTION(name, copy, evict)                                                           \
    static void name(void *into, const void *from, size_t size)                                    \
    {                                                                                              \
        copy_with(copy, evict, into, from, size);                                                  \
    }

#ifdef __x86_64__

#include <cpuid.h>
#include <immintrin.h>

#define CPUID_CLDEMOTE (1 << 25)

static void order_stores(void)
{
    _mm_sfence();
}

__attribute__((target("avx512f"))) static void avx512(char *into, const char *from, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(__m512i))
        _mm512_stream_si512((void *)(into + at), _mm512_loadu_si512(from + at));
}

__attribute__((target("avx2"))) static void avx2(char *into, const char *from, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(__m256i))
        _mm256_stream_si256((void *)(into + at), _mm256_loadu_si256((const void *)(from + at)));
}

static void sse2(char *into, const char *from, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(__m128i))
        _mm_stream_si128((void *)(into + at), _mm_loadu_si128((const void *)(from + at)));
}

__attribute__((target("cldemote"))) static void cldemote(const char *from, size_t size)
{
    for (size_t at = 0; at < size; at += LINE)
        _cldemote((void *)(from + at));
}

__attribute__((target("clflushopt"))) static void clflushopt(const char *from, size_t size)
{
    for (size_t at = 0; at < size; at += LINE)
        _mm_clflushopt((void *)(from + at));
}

/* One width's copies, in the order of enum eviction. */
#define COPIES_OF(width)                                                                           \
    COPY_FUNCTION(width##_alone, width, NULL)                                                      \
    COPY_FUNCTION(width##_cldemote, width, cldemote)                                               \
    COPY_FUNCTION(width##_clflushopt, width, clflushopt)                                           \
    static const struct vector_copy width##_copies[EVICTIONS] = {                                  \
        {#width "+cldemote", width##_alone, width##_cldemote},                                     \
        {#width "+clflushopt", width##_alone, width##_clflushopt},                                 \
        {#width, width##_alone, width##_alone},                                                    \
    };

enum eviction {
    BY_CLDEMOTE,
    BY_CLFLUSHOPT,
    NOT_AT_ALL,
    EVICTIONS,
};

COPIES_OF(avx512)
COPIES_OF(avx2)
COPIES_OF(sse2)

static size_t list_own(const struct vector_copy *list[VECTOR_COPIES_MAX])
{
    unsigned eax, ebx = 0, ecx = 0, edx;
    __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx);
    const bool has_eviction[EVICTIONS] = {ecx & CPUID_CLDEMOTE, ebx & bit_CLFLUSHOPT, true};

    __builtin_cpu_init();
    const struct vector_copy *widths[] = {
        __builtin_cpu_supports("avx512f") ? avx512_copies : NULL,
        __builtin_cpu_supports("avx2") ? avx2_copies : NULL,
        sse2_copies,
    };

    size_t count = 0;
    for (size_t width = 0; width < sizeof widths / sizeof widths[0]; width++)
        for (size_t eviction = 0; widths[width] && eviction < EVICTIONS; eviction++)
            if (has_eviction[eviction])
                list[count++] = &widths[width][eviction];
    return count;
}

#else

#include <arm_neon.h>

/* A barrier for the outer-shareable domain, so that the GPU sees the stores in order too. */
static void order_stores(void)
{
    __asm__ volatile("dmb oshst" ::: "memory");
}

/* Every AArch64 core has these registers, and those of Grace's SVE are no wider. */
static void neon(char *into, const char *from, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(uint8x16x2_t)) {
        const uint8_t *bytes = (const uint8_t *)from + at;
        __asm__("stnp %q2, %q3, [%1]"
                : "=m"(*(uint8x16x2_t *)(into + at))
                : "r"(into + at), "w"(vld1q_u8(bytes)), "w"(vld1q_u8(bytes + sizeof(uint8x16_t))));
    }
}

COPY_FUNCTION(neon_alone, neon, NULL)

/* Nothing is evicted: that costs time, and whether it gains any has not been measured here. */
static size_t list_own(const struct vector_copy *list[VECTOR_COPIES_MAX])
{
    static const struct vector_copy copies = {"neon", neon_alone, neon_alone};
    list[0] = &copies;
    return 1;
}

#endif

size_t vector_copy_list(const struct vector_copy *list[VECTOR_COPIES_MAX])
{
    size_t count = list_own(list);
    list[count] = &portable;
    return count + 1;
}

const struct vector_copy *vector_copy_best(void)
{
    const struct vector_copy *list[VECTOR_COPIES_MAX];
    vector_copy_list(list);
    return list[0];
}
