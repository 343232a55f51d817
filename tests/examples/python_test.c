/* The Python examples, on the shared library and a real server. */
#include "support/support.h"

#define PYTHON "env TICKWIRE_LIBRARY='" LIBRARY "' python3 -B '" SOURCE_DIR "/examples/python'/"

TEST(the_bot_plays_and_the_recording_has_its_score) {
    need_program("python3");
    const char *recording = temp_path("match.twr");
    child server =
        child_start("arena-server --bind 127.0.0.1 --port 0 --npcs 6 --record %s", recording);
    child bot, reader;
    int status = run_command(&bot, PYTHON "bot.py 127.0.0.1:%d --ticks 180 --name 'Жук\x1b[2J'",
                             child_port(&server));
    child_type(&server, "quit\n");
    assert_ok(child_wait(&server));
    if (status) fail_msg("%s", bot.err);
    assert_contains(bot.out, "walked ");
    assert_true(strtol(bot.out + strlen("walked "), NULL, 10) > 20);

    assert_ok(run_command(&reader, PYTHON "scores.py %s", recording));
    assert_true(strtol(reader.out, NULL, 10) >= 180);
    assert_contains(reader.out, "Жук");
    assert_lacks(reader.out, "\x1b");
}

TEST(a_failure_is_the_librarys_message) {
    need_program("python3");
    expect_failure(1, "not a Tickwire recording", PYTHON "scores.py %s",
                   temp_text("notes.txt", "These are no ticks at all."));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_bot_plays_and_the_recording_has_its_score),
        cmocka_unit_test(a_failure_is_the_librarys_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
