#include "cli/lttng/buffers.h"
#include "common/units.h"
#include "tests/unit.h"

static uint64_t size_with(int64_t shared_memory, int64_t memory_limit, long cpus)
{
    return buffer_size((struct buffer_space){shared_memory, memory_limit, cpus});
}

UNIT_TEST(a_roomy_host_gets_the_largest)
{
    assert_int_equal(size_with(64 * GIB, -1, 16), 4 * MIB);
}

UNIT_TEST(many_cpus_share_a_bounded_total)
{
    assert_int_equal(size_with(1024 * GIB, -1, 224), 256 * KIB);
    assert_int_equal(size_with(1024 * GIB, -1, 1024), 128 * KIB);
}

UNIT_TEST(a_container_keeps_most_of_its_room)
{
    assert_int_equal(size_with(64 * MIB, -1, 16), 256 * KIB);
    assert_int_equal(size_with(64 * GIB, 2 * GIB, 16), 1 * MIB);
}

UNIT_TEST(too_little_room_gives_none)
{
    assert_int_equal(size_with(64 * MIB, -1, 224), 0);
    assert_int_equal(size_with(0, -1, 1), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_roomy_host_gets_the_largest),
        cmocka_unit_test(many_cpus_share_a_bounded_total),
        cmocka_unit_test(a_container_keeps_most_of_its_room),
        cmocka_unit_test(too_little_room_gives_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
