#include "analysis/model/fit.h"
#include "tests/unit.h"

#define CLOSE 1e-4

#define FIT(...)                                                                                   \
    fit((const struct point[]){__VA_ARGS__}, G_N_ELEMENTS(((const struct point[]){__VA_ARGS__})))

static struct line fit(const struct point *items, guint count)
{
    g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(struct point));
    g_array_append_vals(points, items, count);
    return line_fit(points, 0);
}

/* By hand: the slope is 97 / 5, and the residuals' squares add up to 8.2. */
UNIT_TEST(agrees_with_a_worked_example)
{
    struct line line = FIT({1, 31}, {2, 49}, {3, 72}, {4, 88});
    assert_float_equal(line.ns_per_byte, 19.4, CLOSE);
    assert_float_equal(line.fixed_ns, 11.5, CLOSE);
    assert_float_equal(line.spread_ns, 2.02485, CLOSE);
    assert_float_equal(line.slope_error, 0.90554, CLOSE);
    assert_float_equal(line_spread_at(&line, 10), 7.15891, CLOSE);
    assert_true(line_climbs(&line));
}

UNIT_TEST(two_points_have_no_spread)
{
    struct line line = FIT({1, 30}, {3, 70});
    assert_float_equal(line_at(&line, 5), 110, CLOSE);
    assert_false(line_climbs(&line));
    assert_true(line_spread_at(&line, 5) < 0);
}

UNIT_TEST(the_fixed_cost_is_never_negative)
{
    struct line line = FIT({1, 5}, {2, 20}, {3, 35});
    assert_float_equal(line.fixed_ns, 0, CLOSE);
    assert_float_equal(line.ns_per_byte, 10, CLOSE);
    assert_true(line.bends_upward);
}

UNIT_TEST(scatter_is_no_slope)
{
    struct line rising = FIT({1, 50}, {2, 70}, {3, 45}, {4, 75});
    assert_false(line_climbs(&rising));
    struct line falling = FIT({1, 30}, {2, 20}, {3, 10});
    assert_float_equal(line_at(&falling, 100), 20, CLOSE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_a_worked_example),
        cmocka_unit_test(two_points_have_no_spread),
        cmocka_unit_test(the_fixed_cost_is_never_negative),
        cmocka_unit_test(scatter_is_no_slope),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
