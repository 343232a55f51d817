#include "support/support.h"

#include <tickwire/platform.h>

static int ticks_due_at(tw_pacer *pacer, uint64_t now_ns) {
    int ticks = 0;
    while (tw_pacer_next(pacer, now_ns)) ticks++;
    return ticks;
}

TEST(a_zeroed_pacer_starts_when_it_is_first_asked_and_gives_sixty_ticks_a_second) {
    tw_pacer pacer = {0};
    uint64_t start_ns = 1000 * TW_SECOND;
    assert_int_equal(ticks_due_at(&pacer, start_ns), 1);

    int ticks = 0;
    for (uint64_t ms = 8; ms <= 1000; ms += 8) {
        ticks += ticks_due_at(&pacer, start_ns + ms * TW_MILLISECOND);
    }
    assert_int_equal(ticks, 60);
    assert_int_equal(pacer.late_ticks + pacer.dropped_ns, 0);
}

TEST(a_year_of_ticks_ends_on_the_second) {
    tw_pacer pacer = {.tick_rate = 60, .origin_ns = 5, .ticks = UINT64_C(60) * 86400 * 365 - 600};
    for (int i = 0; i < 600; i++) {
        assert_true(tw_pacer_next(&pacer, tw_pacer_due_ns(&pacer) + 3 * TW_MILLISECOND));
    }
    assert_int_equal(tw_pacer_due_ns(&pacer), 5 + TW_SECOND * 86400 * 365);
    assert_int_equal(pacer.late_ticks, 0);
}

TEST(a_short_stall_is_caught_up_and_a_long_one_given_up) {
    tw_pacer pacer = {.tick_rate = 100};
    assert_int_equal(ticks_due_at(&pacer, 0), 1);
    assert_int_equal(ticks_due_at(&pacer, 105 * TW_MILLISECOND), 10);
    assert_int_equal(pacer.late_ticks, 9);
    assert_int_equal(pacer.dropped_ns, 0);

    assert_int_equal(ticks_due_at(&pacer, 60 * TW_SECOND), 26);
    assert_int_equal(pacer.dropped_ns, (60000 - 110 - 250) * TW_MILLISECOND);
}

static bool count_down(void *left) {
    return --*(int *)left > 0;
}

TEST(frames_run_until_one_says_no) {
    int left = 3;
    tw_run_frames(count_down, &left);
    assert_int_equal(left, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_run_until_one_says_no),
        cmocka_unit_test(
            a_zeroed_pacer_starts_when_it_is_first_asked_and_gives_sixty_ticks_a_second),
        cmocka_unit_test(a_year_of_ticks_ends_on_the_second),
        cmocka_unit_test(a_short_stall_is_caught_up_and_a_long_one_given_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
