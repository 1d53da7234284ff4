#include "common/cgroup.h"

#include "tests/unit.h"

UNIT_TEST(version_2_has_the_tightest_limits_of_any_ancestor)
{
    struct cgroup_memory memory = cgroup_memory_in(CGROUPS "/v2", "0::/pod/server");
    assert_int_equal(memory.limit, 8000);
    assert_int_equal(memory.used, 3500);

    struct cgroup_cpu cpu = cgroup_cpu_in(CGROUPS "/v2", "0::/pod/server");
    assert_int_equal(cpu.quota_milli, 2500);
    assert_int_equal(cpu.throttled_ns, 42000);
}

UNIT_TEST(the_group_with_the_least_room_binds)
{
    struct cgroup_memory memory = cgroup_memory_in(CGROUPS "/v2", "0::/node/full/small");
    assert_int_equal(memory.limit, 100000);
    assert_int_equal(memory.used, 99000);
    assert_int_equal(memory.smallest_limit, 5000);
    assert_int_equal(cgroup_memory_in(CGROUPS "/v2", "0::/node/throttled").limit, 7000);
}

UNIT_TEST(version_1_in_a_container_finds_its_own_group_at_the_top)
{
    const char *membership = "5:cpuset:/other\n4:memory:/docker/1f\n3:cpuacct,cpu:/docker/1f\n0::/";
    struct cgroup_memory memory = cgroup_memory_in(CGROUPS "/v1", membership);
    assert_int_equal(memory.limit, 6000);
    assert_int_equal(memory.used, 600);

    struct cgroup_cpu cpu = cgroup_cpu_in(CGROUPS "/v1", membership);
    assert_int_equal(cpu.quota_milli, 500);
    assert_int_equal(cpu.throttled_ns, 77);
}

UNIT_TEST(each_way_to_say_no_limit_is_understood)
{
    assert_int_equal(cgroup_cpu_in(CGROUPS "/v2", "0::/pod").quota_milli, -1);
    assert_int_equal(cgroup_memory_in(CGROUPS "/v1", "4:memory:/free").limit, 6000);
    assert_int_equal(cgroup_cpu_in(CGROUPS "/v1", "3:cpu:/free").quota_milli, 500);
    assert_int_equal(cgroup_memory_in(CGROUPS "/missing", "").limit, -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_2_has_the_tightest_limits_of_any_ancestor),
        cmocka_unit_test(the_group_with_the_least_room_binds),
        cmocka_unit_test(version_1_in_a_container_finds_its_own_group_at_the_top),
        cmocka_unit_test(each_way_to_say_no_limit_is_understood),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
