#include "support/support.h"

#include "server/ops/src/histogram.h"
#include "server/ops/src/pacer.h"

TEST(a_year_of_ticks_ends_on_the_second) {
    tw_pacer pacer = {.tick_rate = 60, .origin_ns = 5, .ticks = UINT64_C(60) * 86400 * 365 - 600};
    for (int i = 0; i < 600; i++) tw_pacer_begin_tick(&pacer, tw_pacer_due_ns(&pacer) + 3000000);
    assert_int_equal(tw_pacer_due_ns(&pacer), 5 + TW_SECOND * 86400 * 365);
    assert_int_equal(pacer.late_ticks, 0);
}

static int ticks_due_at(tw_pacer *pacer, uint64_t now_ns) {
    int ticks = 0;
    for (; tw_pacer_due_ns(pacer) <= now_ns; ticks++) tw_pacer_begin_tick(pacer, now_ns);
    return ticks;
}

TEST(a_short_stall_is_caught_up_and_a_long_one_given_up) {
    tw_pacer pacer = {.tick_rate = 100};
    assert_int_equal(ticks_due_at(&pacer, 105 * TW_MILLISECOND), 11);
    assert_int_equal(pacer.late_ticks, 10);
    assert_int_equal(pacer.dropped_ns, 0);

    assert_int_equal(ticks_due_at(&pacer, 60 * TW_SECOND), 26);
    assert_int_equal(pacer.dropped_ns, (60000 - 110 - 250) * TW_MILLISECOND);
}

TEST(percentiles_are_right_to_a_few_percent) {
    static tw_histogram times;
    assert_int_equal(tw_histogram_percentile_ns(&times, 50), 0);
    for (uint64_t i = 1; i <= 1000; i++) tw_histogram_add(&times, i * 1000);
    tw_histogram_add(&times, UINT64_MAX);
    assert_in_range(tw_histogram_percentile_ns(&times, 50), 485000, 517000);
    assert_in_range(tw_histogram_percentile_ns(&times, 99), 960000, 1022000);
    assert_int_equal(tw_histogram_count_below(&times, 1 << 17), 131);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_year_of_ticks_ends_on_the_second),
        cmocka_unit_test(a_short_stall_is_caught_up_and_a_long_one_given_up),
        cmocka_unit_test(percentiles_are_right_to_a_few_percent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
