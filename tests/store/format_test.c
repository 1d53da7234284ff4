/* The format: a file that an earlier build wrote, headers that none would, and the hash. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "tests/store/reader.h"
#include "tests/unit.h"

/* What the fixture holds: data, a block of zeros, data, a hole, and a short block of data. */
#define FIXTURE_LENGTH (4 * MIB + 1000)

static char fixture_byte(size_t at)
{
    bool is_data = at < STORE_BLOCK || at / STORE_BLOCK == 2 || at >= 4 * MIB;
    return is_data ? (char)(1 + at % 251) : 0;
}

UNIT_TEST(a_file_of_version_1_opens_whole)
{
    static char bytes[FIXTURE_LENGTH];
    struct store_header header;
    int fd = open(STORE_FIXTURE, O_RDONLY);
    assert_int_equal(read_store_file(fd, bytes, sizeof bytes, &header), STORE_FINE);
    close(fd);
    assert_int_equal(header.version, 1);
    assert_int_equal(header.length, FIXTURE_LENGTH);
    for (size_t at = 0; at < FIXTURE_LENGTH; at++)
        if (bytes[at] != fixture_byte(at))
            fail_msg("byte %zu is wrong", at);
}

static enum store_verdict verdict_on(uint32_t version, uint64_t length, uint64_t memory_bytes)
{
    struct store_header header = {STORE_MAGIC, version, .length = length,
                                  .memory_bytes = memory_bytes};
    header.header_hash = store_hash_of(&header, offsetof(struct store_header, header_hash));
    return store_header_check(&header, 4 * MIB);
}

UNIT_TEST(a_header_with_the_right_hash_must_still_make_sense)
{
    assert_int_equal(verdict_on(1, 2 * MIB, 2 * MIB), STORE_IS_WHOLE);
    assert_int_equal(verdict_on(1, 2 * MIB + 1, 0), STORE_IS_SHORT);
    assert_int_equal(verdict_on(1, STORE_LENGTH_MAX, 0), STORE_IS_SHORT);
    assert_int_equal(verdict_on(2, MIB, 0), STORE_IS_NEWER);
    assert_int_equal(verdict_on(0, MIB, 0), STORE_IS_DAMAGED);
    assert_int_equal(verdict_on(1, 0, 0), STORE_IS_DAMAGED);
    assert_int_equal(verdict_on(1, UINT64_MAX, 0), STORE_IS_DAMAGED);
    assert_int_equal(verdict_on(1, MIB, MIB + 1), STORE_IS_DAMAGED);
}

/* A file is restored on other processors than it was written on. */
UNIT_TEST(every_set_of_instructions_gives_the_same_hash)
{
    static char bytes[STORE_BLOCK + 64];
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (char)random_next(&seed);
    for (int round = 0; round < 200; round++) {
        const char *start = bytes + random_below(&seed, 64);
        size_t size = round ? random_below(&seed, STORE_BLOCK) : STORE_BLOCK;
        struct store_hash expected = store_hash_baseline(start, size);
        assert_true(store_hash_equal(store_hash_of(start, size), expected));
#ifdef __x86_64__
        if (__builtin_cpu_supports("avx2"))
            assert_true(store_hash_equal(store_hash_avx2(start, size), expected));
#endif
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_of_version_1_opens_whole),
        cmocka_unit_test(a_header_with_the_right_hash_must_still_make_sense),
        cmocka_unit_test(every_set_of_instructions_gives_the_same_hash),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
