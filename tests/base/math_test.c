/* The deterministic math, against the C library's. */
#include "support/support.h"

#include <tickwire/math.h>

static void assert_near(double value, double wanted, double tolerance) {
    if (!(fabs(value - wanted) <= tolerance)) fail_msg("%.9g is not near %.9g", value, wanted);
}

TEST(trigonometry_is_as_close_as_a_float_can_be) {
    uint64_t seed = 1;
    for (int i = 0; i < 100000; i++) {
        float x = tw_random_between(&seed, -1000, 1000);
        float y = tw_random_between(&seed, -1000, 1000);
        assert_near(tw_sin(x), sin((double)x), 4e-8);
        assert_near(tw_cos(x), cos((double)x), 4e-8);
        assert_near(tw_atan2(y, x), atan2((double)y, (double)x), 1.3e-7);
    }
    assert_true(tw_sin(0) == 0 && tw_cos(0) == 1 && tw_atan2(0, 0) == 0);
    assert_true(tw_atan2(0, -1) == TW_PI && isnan(tw_sin(INFINITY)));
}

TEST(trigonometry_gives_the_same_bits_everywhere) {
    uint64_t seed = 2;
    uint64_t hash = 0;
    for (int i = 0; i < 10000; i++) {
        float x = tw_random_between(&seed, -10, 10);
        float results[] = {tw_sin(x), tw_cos(x), tw_atan2(x, 3), tw_angle_wrap(x)};
        uint32_t bits[4];
        memcpy(bits, results, sizeof bits);
        for (int j = 0; j < 4; j++) hash = hash * 1000003 + bits[j];
    }
    assert_int_equal(hash, 0x8452577E986A39E1);
}

TEST(angles_turn_the_short_way) {
    assert_near(tw_angle_difference(3, -3), 2 * M_PI - 6, 1e-6);
    assert_near(fabsf(tw_angle_lerp(3, -3, 0.5f)), M_PI, 1e-6);
    assert_near(tw_angle_wrap(7), 7 - 2 * M_PI, 1e-6);
    assert_true(tw_angle_wrap(1.25f) == 1.25f);
}

TEST(quaternions_rotate_compose_and_blend) {
    tw_quat quarter = tw_quat_from_axis_angle((tw_vec3){0, 0, 5}, TW_PI / 2);
    tw_vec3 x = {1, 0, 0};
    assert_near(tw_quat_rotate(quarter, x).y, 1, 1e-6);
    assert_near(tw_quat_rotate(tw_quat_inverse(quarter), x).y, -1, 1e-6);

    tw_quat roll = tw_quat_from_axis_angle(x, TW_PI / 2);
    assert_near(tw_quat_rotate(tw_quat_multiply(roll, quarter), x).z, 1, 1e-6);

    tw_quat halfway = tw_quat_lerp((tw_quat){.w = -1}, quarter, 0.5f);
    assert_near(tw_quat_rotate(halfway, x).y, M_SQRT1_2, 1e-6);
    assert_true(tw_quat_normalize((tw_quat){0}).w == 1);
}

TEST(a_zero_vector_normalises_to_zero) {
    assert_true(tw_vec2_length(tw_vec2_normalize((tw_vec2){0})) == 0);
    assert_true(tw_vec3_length(tw_vec3_normalize((tw_vec3){0})) == 0);
    assert_near(tw_vec2_normalize((tw_vec2){3, 4}).y, 0.8, 1e-7);
}

TEST(random_numbers_follow_the_seed_and_keep_their_bounds) {
    uint64_t seed = 0;
    assert_int_equal(tw_random_next(&seed), 0xE220A8397B1DCDAF);
    assert_int_equal(tw_random_below(&seed, 0), 0);

    int counts[6] = {0};
    for (int i = 0; i < 60000; i++) {
        counts[tw_random_below(&seed, 6)]++;
        float unit = tw_random_unit(&seed);
        assert_true(unit >= 0 && unit < 1);
    }
    for (int i = 0; i < 6; i++) assert_in_range(counts[i], 9500, 10500);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(trigonometry_is_as_close_as_a_float_can_be),
        cmocka_unit_test(trigonometry_gives_the_same_bits_everywhere),
        cmocka_unit_test(angles_turn_the_short_way),
        cmocka_unit_test(quaternions_rotate_compose_and_blend),
        cmocka_unit_test(a_zero_vector_normalises_to_zero),
        cmocka_unit_test(random_numbers_follow_the_seed_and_keep_their_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
