/* Prediction over real ENet. The exact figures are tested in memory, where the clock is the test's;
 * here a busy machine may stall either program. */
#include "programs.h"

TEST(a_bot_alone_on_a_poor_link_is_predicted_and_seldom_corrected) {
    uint64_t ticks = number_from_environment("ARENA_TEST_TICKS", 300);
    const char *report = temp_path("alone.json");
    server s = server_start("--npcs 0");
    child bot = bots_start(&s, "--latency 250 --jitter 30 --loss 1 --seed 1 --ticks %d --report %s",
                           (int)ticks, report);
    expect_exit(&bot, 0);
    server_stop(&s);

    double predicted = json_number_in(report, "ticks_predicted");
    double corrections = json_number_in(report, "corrections");
    print_message("%.0f corrections in %.0f ticks; %.0f of %.0f frames starved\n", corrections,
                  predicted, json_number_in(report, "frames_starved"),
                  json_number_in(report, "frames"));
    assert_true(predicted > (double)ticks / 2);
    assert_true(corrections < predicted / 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bot_alone_on_a_poor_link_is_predicted_and_seldom_corrected),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
