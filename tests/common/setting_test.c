#include "common/setting.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/warn.h"
#include "tests/unit.h"

static const char *set(const char *value)
{
    setenv("SETTING", value, 1);
    return "SETTING";
}

/* The next announcement, or "" if there is none. */
static const char *announced(void)
{
    static unsigned seen;
    return warn_earlier_problem(seen) ? warn_earlier_problem(seen++) : "";
}

UNIT_TEST(spaces_and_letter_case_do_not_matter)
{
    assert_true(setting_is(set(" Force\r\n"), "force"));
    assert_false(setting_is(set("forced"), "force"));
    assert_true(setting_is_on(set("\tYES "), false));
    assert_false(setting_is_on(set(" Off"), true));
    assert_true(setting_is_on(set("  "), true));
    assert_int_equal(setting_number(set(" 12 "), 1, 64, 0), 12);
    char text[8];
    assert_true(setting_text(set(" A b "), text, sizeof text));
    assert_string_equal(text, "A b");
    assert_false(setting_text(set(" "), text, sizeof text));
    assert_string_equal(announced(), "");
}

UNIT_TEST(every_unusable_value_is_announced)
{
    char text[4];
    assert_true(setting_is_on(set("maybe"), true));
    assert_int_equal(setting_number(set("65"), 1, 64, 3), 3);
    assert_int_equal(setting_number(set("1 2"), 1, 64, 3), 3);
    assert_false(setting_text(set("four"), text, sizeof text));
    assert_string_equal(announced(), "SETTING=maybe is ignored: set it to 1 or 0");
    assert_string_equal(announced(), "SETTING=65 is ignored: set it to a number from 1 to 64");
    assert_string_equal(announced(), "SETTING=1 2 is ignored: set it to a number from 1 to 64");
    assert_string_equal(announced(), "SETTING=four is ignored: it is too long");
}

UNIT_TEST(a_folder_is_made_absolute_and_never_cut)
{
    char path[12];
    assert_int_equal(chdir("/"), 0);
    assert_true(setting_folder(set("a"), path, sizeof path));
    assert_string_equal(path, "/a");
    assert_int_equal(chdir("/proc"), 0);
    assert_true(setting_folder(set(" a/b "), path, sizeof path));
    assert_string_equal(path, "/proc/a/b");
    assert_true(setting_folder(set(" /a"), path, sizeof path));
    assert_string_equal(path, "/a");
    assert_false(setting_folder(set(""), path, sizeof path));
    assert_false(setting_folder(set("abcdef"), path, sizeof path));
    assert_string_equal(path, "");
    assert_string_equal(announced(), "SETTING=abcdef is ignored: it is too long");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spaces_and_letter_case_do_not_matter),
        cmocka_unit_test(every_unusable_value_is_announced),
        cmocka_unit_test(a_folder_is_made_absolute_and_never_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
