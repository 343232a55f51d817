/* Runs each example as a program. Those with a window draw into SDL's dummy display. */
#include "support/support.h"

#include <signal.h>

#define SHOOTER EXAMPLES_DIR "/shooter --autopilot --frame-rate 30 --seconds 90"
#define FOOTBALL EXAMPLES_DIR "/football --autopilot --frame-rate 20"

static void expect_success(child *process) {
    if (child_wait(process) != 0) fail_msg("%s%s", process->out, process->err);
}

/* The number just before `words`. */
static long number_before(const char *text, const char *words) {
    assert_contains(text, words);
    const char *digits = strstr(text, words);
    while (digits > text && digits[-1] >= '0' && digits[-1] <= '9') digits--;
    return strtol(digits, NULL, 10);
}

static void use_dummy_display(void) {
    need(HAS_SDL, "SDL2");
    setenv("SDL_VIDEODRIVER", "dummy", true);
    setenv("SDL_RENDER_DRIVER", "software", true);
    setenv("SDL_FRAMEBUFFER_ACCELERATION", "0", true);
    setenv("DBUS_SESSION_BUS_ADDRESS", "disabled:", true);
}

TEST(the_tutorial_plays_a_match_and_records_it) {
    const char *recording = temp_path("coins.twr");
    child server = child_start(
        EXAMPLES_DIR "/coins-server --bind 127.0.0.1 --port 0 --ticks 240 --record %s", recording);
    child client = child_start(EXAMPLES_DIR "/coins-client 127.0.0.1:%d 100", child_port(&server));
    expect_success(&client);
    expect_success(&server);
    assert_true(number_before(client.out, " coins") > 0);
    assert_true(number_before(client.out, " ticks predicted") > 0);

    child reader;
    assert_int_equal(run_command(&reader, "tickwire-replay export %s", recording), 0);
    assert_contains(reader.out, "Purse.coins");
    assert_lacks(reader.out, "dice");
}

TEST(the_tutorial_page_shows_each_file_of_the_example_whole) {
    const char *names[] = {"coins.schema",   "walk.h",    "server.c",  "client.c",
                           "CMakeLists.txt", "browser.c", "index.html"};
    char *page = read_file(SOURCE_DIR "/docs/tutorial.md", NULL);

    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        char *path, *block;
        assert_true(asprintf(&path, SOURCE_DIR "/examples/tutorial/%s", names[i]) > 0);
        char *code = read_file(path, NULL);
        assert_true(asprintf(&block, "\n%s```\n", code) > 0);
        if (!strstr(page, block)) fail_msg("docs/tutorial.md differs from %s", path);
        free(block);
        free(code);
        free(path);
    }
    free(page);
}

TEST(balls_bounce_and_are_replaced_alike_on_any_number_of_threads) {
    use_dummy_display();
    child one = child_start(EXAMPLES_DIR "/balls --frames 90");
    child three = child_start(EXAMPLES_DIR "/balls --frames 90 --threads 3");
    expect_success(&one);
    expect_success(&three);

    assert_int_equal(number_before(one.out, " balls"), 500);
    assert_in_range(number_before(one.out, " destroyed"), 10, 100);
    assert_in_range(number_before(one.out, " bounces"), 400, 600);
    assert_int_equal(number_before(three.out, " bounces"), number_before(one.out, " bounces"));
}

TEST(a_host_and_its_guest_both_score_in_the_shooter) {
    use_dummy_display();
    child host = child_start(SHOOTER " --listen 127.0.0.1:0 --goal 10");
    child guest = child_start(SHOOTER " 127.0.0.1:%d --latency 100", child_port(&host));
    expect_success(&host);
    expect_success(&guest);

    assert_contains(host.out, "player 2:");
    assert_lacks(host.out, ": 0 points");
    assert_true(number_before(guest.out, " ticks predicted") > 0);
}

TEST(the_shooter_names_a_prefab_that_is_missing) {
    use_dummy_display();
    const char *prefabs = temp_text("typo.prefabs", "[bats]\nSpawner.prefab = bat\n");
    child host = child_start(SHOOTER " --listen 127.0.0.1:0 --prefabs %s", prefabs);
    assert_int_equal(child_wait(&host), 1);
    assert_contains(host.err, "[bats] names [bat]");
}

TEST(a_host_its_guest_and_two_bots_play_football) {
    need(HAS_BOX2D, "Box2D");
    use_dummy_display();
    child host = child_start(FOOTBALL " --listen 127.0.0.1:0 --seconds 90");
    child guest = child_start(
        FOOTBALL " 127.0.0.1:%d --seconds 5 --latency 150 --jitter 15 --loss 2", child_port(&host));
    expect_success(&guest);
    assert_int_equal(child_stop(&host, SIGTERM), 0); /* SDL makes it a request to quit */

    assert_contains(host.out, " for orange");
    assert_true(number_before(guest.out, " replayed") > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tutorial_plays_a_match_and_records_it),
        cmocka_unit_test(the_tutorial_page_shows_each_file_of_the_example_whole),
        cmocka_unit_test(balls_bounce_and_are_replaced_alike_on_any_number_of_threads),
        cmocka_unit_test(a_host_and_its_guest_both_score_in_the_shooter),
        cmocka_unit_test(the_shooter_names_a_prefab_that_is_missing),
        cmocka_unit_test(a_host_its_guest_and_two_bots_play_football),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
