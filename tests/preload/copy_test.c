/* Every copy loop that this processor can run gives what memcpy gives, alone and in the pool. */
#include "preload/copy/vector.h"

#include <string.h>

#include "common/units.h"
#include "preload/copy/transfer.h"
#include "preload/workers/pool.h"
#include "tests/unit.h"

#define ROOM (600 * KIB)
#define MARGIN 256

static char source[ROOM], result[ROOM], expected[ROOM];

static int fill_source(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (size_t i = 0; i < ROOM; i++)
        source[i] = (char)random_next(&seed);
    return 0;
}

static void check_copy(copy_function *copy, uint64_t *seed, size_t size)
{
    size_t into = random_below(seed, MARGIN / 2), from = random_below(seed, MARGIN / 2);
    memset(result, 0x5a, size + MARGIN);
    memset(expected, 0x5a, size + MARGIN);
    memcpy(expected + into, source + from, size);
    transfer_copy(copy, result + into, source + from, size);
    assert_int_equal(memcmp(result, expected, size + MARGIN), 0);
}

static void check_all_copies(uint64_t *seed, size_t size)
{
    const struct vector_copy *copies[VECTOR_COPIES_MAX];
    size_t count = vector_copy_list(copies);
    assert_string_equal(copies[count - 1]->name, "memcpy");
    for (size_t i = 0; i < count; i++) {
        check_copy(copies[i]->copy, seed, size);
        check_copy(copies[i]->copy_and_evict, seed, size);
    }
}

UNIT_TEST(short_copies_of_every_length)
{
    uint64_t seed = 2;
    for (size_t size = 0; size < 400; size++)
        check_all_copies(&seed, size);
}

static bool no_idle_task(unsigned worker)
{
    (void)worker;
    return false;
}

UNIT_TEST(long_copies_with_any_number_of_workers)
{
    uint64_t seed = 3;
    for (unsigned workers = 0; workers < 8; workers++) {
        assert_int_equal(pool_resize(workers, no_idle_task, NULL), workers);
        for (int round = 0; round < 6; round++)
            check_all_copies(&seed, random_below(&seed, ROOM - MARGIN));
    }
    pool_stop();
}

UNIT_TEST(one_byte_anywhere_keeps_a_chunk_from_being_zero)
{
    uint64_t seed = 4;
    pool_resize(3, no_idle_task, NULL);
    memset(result, 0, ROOM);
    for (int round = 0; round < 200; round++) {
        size_t size = 1 + random_below(&seed, ROOM - 1);
        size_t at = round % 2 ? random_below(&seed, size) : size - 1;
        result[size] = 1;
        assert_true(transfer_is_zero(result, size));
        result[at] = 1;
        assert_false(transfer_is_zero(result, size));
        result[at] = result[size] = 0;
    }
    pool_stop();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_copies_of_every_length),
        cmocka_unit_test(long_copies_with_any_number_of_workers),
        cmocka_unit_test(one_byte_anywhere_keeps_a_chunk_from_being_zero),
    };
    return cmocka_run_group_tests(tests, fill_source, NULL);
}
