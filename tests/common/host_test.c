#include "common/host.h"

#include <glib.h>

#include "common/pci.h"
#include "tests/unit.h"

static char *root;

static void put(const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(root, name, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, 0700);
    assert_true(g_file_set_contents(path, text, -1, NULL));
}

UNIT_TEST(the_setting_for_2_mib_overrides_the_global_one)
{
    assert_string_equal(huge_page_setting_in(root, 4 * KIB).mode, "");
    put("enabled", "always madvise [never]\n");
    assert_string_equal(huge_page_setting_in(root, 4 * KIB).mode, "never");
    put("hugepages-2048kB/enabled", "always [inherit] madvise never\n");
    assert_string_equal(huge_page_setting_in(root, 4 * KIB).mode, "never");
    assert_string_equal(huge_page_setting_in(root, 4 * KIB).file, "enabled");
    put("hugepages-2048kB/enabled", "always inherit [madvise] never\n");
    assert_string_equal(huge_page_setting_in(root, 4 * KIB).mode, "madvise");
    assert_string_equal(huge_page_setting_in(root, 4 * KIB).file, "hugepages-2048kB/enabled");
}

UNIT_TEST(pages_of_2_mib_are_had_only_where_larger_ones_are_off)
{
    g_autofree char *folder = g_build_filename(root, "64k", NULL);
    put("64k/enabled", "[always] madvise never\n");
    assert_string_equal(huge_page_setting_in(folder, 64 * KIB).mode, "");
    put("64k/hugepages-2048kB/enabled", "always inherit [madvise] never\n");
    put("64k/hugepages-524288kB/enabled", "always [inherit] madvise never\n");
    assert_string_equal(huge_page_setting_in(folder, 64 * KIB).mode, "");
    put("64k/hugepages-524288kB/enabled", "always inherit madvise [never]\n");
    assert_string_equal(huge_page_setting_in(folder, 64 * KIB).mode, "madvise");
    assert_string_equal(huge_page_setting_in(folder, 16 * KIB).mode, "");
}

static int64_t link_in_slot(const char *slot_speed, const char *current_speed)
{
    put("slot/max_link_speed", slot_speed);
    put("slot/card/max_link_speed", "32.0 GT/s PCIe\n");
    put("slot/card/current_link_speed", current_speed);
    put("slot/card/current_link_width", "16\n");
    g_autofree char *card = g_build_filename(root, "slot/card", NULL);
    return pci_link_nominal(card) / 1000000;
}

UNIT_TEST(a_link_is_as_fast_as_its_slower_end)
{
    assert_int_equal(link_in_slot("64.0 GT/s PCIe\n", "2.5 GT/s PCIe\n"), 63015);
    assert_int_equal(link_in_slot("16.0 GT/s PCIe\n", "2.5 GT/s PCIe\n"), 31507);
    assert_int_equal(link_in_slot("2.5 GT/s PCIe\n", "2.5 GT/s PCIe\n"), 4000);
    assert_int_equal(link_in_slot("Unknown\n", "2.5 GT/s PCIe\n"), 63015);
    assert_int_equal(link_in_slot("16.0 GT/s PCIe\n", "32.0 GT/s PCIe\n"), 63015);
    assert_int_equal(pci_link_nominal(root), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_setting_for_2_mib_overrides_the_global_one),
        cmocka_unit_test(pages_of_2_mib_are_had_only_where_larger_ones_are_off),
        cmocka_unit_test(a_link_is_as_fast_as_its_slower_end),
    };
    root = g_dir_make_tmp("host_test-XXXXXX", NULL);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    g_spawn_sync(NULL, (char *[]){"rm", "-r", root, NULL}, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL,
                 NULL, NULL, NULL, NULL);
    return failed;
}
