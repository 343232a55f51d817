#include "support/support.h"

#include "server/ops/src/histogram.h"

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
        cmocka_unit_test(percentiles_are_right_to_a_few_percent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
