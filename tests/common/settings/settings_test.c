#include "support/support.h"

#include <fcntl.h>
#include <tickwire/settings.h>
#include <unistd.h>

typedef struct outcome {
    uint32_t tick_rate;
    uint64_t seed;
    double loss;
    bool unpaced;
    char name[8192], password[16], format[16], argument[16];
    int status;
    bool goes_on, seed_given;
    char output[16384];
} outcome;

static tw_allocator allocator;

/* Reads a command line as a program would, catching what it prints. */
static outcome read_words(char **argv) {
    outcome got = {.tick_rate = 60};
    const char *name = "anon", *password = NULL, *format = "csv", *issuer = NULL;
    const tw_setting list[] = {
        {"tick-rate", "HZ", "ticks a second", .u32 = &got.tick_rate, .min = 1, .max = 1000},
        {"seed", "N", "the seed", .u64 = &got.seed},
        {"loss", "PERCENT", "loss", .number = &got.loss, .max = 100},
        {"unpaced", NULL, "no waiting", .on = &got.unpaced},
        {"name", "TEXT", "a name", .text = &name, .letter = 'n'},
        {"password", "TEXT", "a secret", .text = &password, .secret = true},
        {"issuer", "KEY", "a guard", .text = &issuer, .guard = true},
        {"format", NULL, "a format", .text = &format, .choices = "csv|jsonl"},
        {0},
    };
    const tw_settings_desc desc = {
        .program = "game",
        .example = "game --seed 1",
        .settings = list,
        .max_arguments = 1,
        .environment = "GAME",
        .config_file = true,
        .allocator = allocator,
    };

    int argc = 0;
    while (argv[argc]) argc++;
    const char *path = temp_text("output", "");
    fflush(NULL);
    int out = dup(1), err = dup(2), file = open(path, O_WRONLY | O_APPEND);
    dup2(file, 1);
    dup2(file, 2);
    tw_settings *settings;
    got.status = tw_settings_read(&desc, argc, argv, &settings);
    fflush(NULL);
    dup2(out, 1);
    dup2(err, 2);
    close(out), close(err), close(file);

    char *output = read_file(path, NULL);
    snprintf(got.output, sizeof got.output, "%s", output);
    free(output);
    got.goes_on = settings != NULL;
    if (settings) {
        const char *argument = tw_settings_argument(settings, 0);
        snprintf(got.argument, sizeof got.argument, "%s", argument ? argument : "");
        snprintf(got.name, sizeof got.name, "%s", name);
        snprintf(got.password, sizeof got.password, "%s", password ? password : "");
        snprintf(got.format, sizeof got.format, "%s", format);
        got.seed_given = tw_settings_given(settings, "seed");
    }
    tw_settings_destroy(settings);
    return got;
}

#define READ(...) read_words((char *[]){"game", __VA_ARGS__, NULL})

static outcome read_config(const char *text) {
    return READ("--config", (char *)temp_text("game.ini", text));
}

static void assert_refused(outcome got, const char *message) {
    assert_int_equal(got.status, TW_EXIT_USAGE);
    assert_false(got.goes_on);
    assert_contains(got.output, message);
}

TEST(flags_take_both_forms) {
    outcome got = READ("--tick-rate", "30", "--seed=18446744073709551615", "--loss", "2.5",
                       "--unpaced", "-n", "Ann", "--format=JSONL", "--", "--file");
    assert_true(got.goes_on && got.unpaced && got.seed_given && got.loss == 2.5);
    assert_int_equal(got.tick_rate, 30);
    assert_int_equal(got.seed, UINT64_MAX);
    assert_string_equal(got.name, "Ann");
    assert_string_equal(got.format, "jsonl");
    assert_string_equal(got.argument, "--file");
    assert_false(READ("x").seed_given);
}

TEST(wrong_usage_names_the_cause) {
    assert_refused(READ("--tickrate=3"), "unknown flag --tickrate; did you mean --tick-rate?");
    assert_refused(READ("--zzzzzzzz"), "unknown flag --zzzzzzzz\n");
    assert_refused(READ("--tick-rate", "0"), "expected a whole number from 1 to 1000, not '0'");
    assert_refused(READ("--seed", "-1"), "--seed: expected a whole number");
    assert_refused(READ("--loss", "nan"), "--loss: expected a number from 0 to 100");
    assert_refused(READ("--name", "--unpaced"), "--name needs a value");
    assert_refused(READ("--unpaced=perhaps"), "expected yes or no");
    assert_refused(READ("--format", "xml"), "expected csv|jsonl");
    assert_refused(READ("a", "b\x1b"), "unexpected argument 'b\\x1b'");
}

TEST(what_could_be_misread_is_refused) {
    assert_refused(READ("--password", ""), "--password is empty");
    assert_refused(read_config("password = ;secret"), "game.ini:1: password is empty");
    assert_true(read_config("password = \";secret\"").goes_on);

    assert_refused(read_config("password c2VjcmV0=="), "unknown key 'password ...'");

    assert_refused(read_config("name = Ann # the host"), "game.ini:1: a comment after a value");
    assert_string_equal(read_config("name = Room #1").name, "Room #1");
    assert_string_equal(read_config(READ("--name", "a # b", "--print-config").output).name,
                        "a # b");

    assert_refused(READ("file", "--unpaced", "no", "--print-config"), "unexpected argument 'no'");
}

TEST(a_flag_wins_over_the_environment_and_that_over_the_file) {
    const char *path = temp_text("game.ini", "tick-rate = 10\nseed = 1\nloss = 1\n");
    setenv("GAME_TICK_RATE", "20", 1);
    setenv("GAME_SEED", "2", 1);
    outcome got = READ("--config", (char *)path, "--tick-rate", "30");
    unsetenv("GAME_TICK_RATE");
    unsetenv("GAME_SEED");
    assert_int_equal(got.tick_rate, 30);
    assert_int_equal(got.seed, 2);
    assert_true(got.loss == 1);
}

TEST(a_file_reads_the_same_however_it_was_saved) {
    const char *forms[] = {
        "tick-rate = 30\nname = Ann\nunpaced = yes",
        "\xef\xbb\xbf; c\r\n[Server]\r\nTICK_RATE=30\r\n\r\n  Name : Ann  \r\n\tUnpaced = TRUE\r\n",
        "# note\rtick rate = 30 ; note\rname = \"Ann\"\xc2\xa0\r--unpaced = on\r",
    };
    for (size_t i = 0; i < 3; i++) {
        outcome got = read_config(forms[i]);
        assert_true(got.goes_on && got.unpaced);
        assert_int_equal(got.tick_rate, 30);
        assert_string_equal(got.name, "Ann");
    }
    assert_string_equal(read_config("name = \" a ;b \" ; note").name, " a ;b ");
}

TEST(a_mistake_in_a_file_names_its_line) {
    assert_refused(read_config("[a]\n\nsede = 1"),
                   "game.ini:3: unknown key 'sede'; did you mean 'seed'?");
    assert_refused(read_config("[a]\n[b]\nseed\nloss = 1"), "game.ini:3: expected NAME = VALUE");
    assert_refused(read_config("seed = 1\nSEED = 2"), ":2: seed is also set on line 1");
    assert_refused(read_config("loss = 101"), ":1: loss: expected a number from 0 to 100");
    assert_refused(read_config("name = \"open"), ":1: expected a closing quote");
    assert_refused(read_config("[a] seed = 1"), ":1: expected the end of the line");
    assert_refused(read_config("[a"), ":1: expected ']'");
    assert_refused(read_config("help = yes"), "help cannot be set from a file");

    write_file(temp_path("wide.ini"), "\xff\xfes\0e\0", 6);
    assert_refused(READ("--config", (char *)temp_path("wide.ini")), "UTF-16");
    assert_int_equal(READ("--config", (char *)temp_path("none.ini")).status, TW_EXIT_FAILED);
    assert_contains(READ("--config", (char *)temp_path("none.ini")).output,
                    "none.ini: No such file");
}

TEST(a_long_line_is_whole) {
    for (int length = 185; length < 6000; length += length < 260 ? 1 : 997) {
        char text[8192];
        snprintf(text, sizeof text, "# %0500d\nname = %0*d\npassword = next\n", 0, length, 7);
        outcome got = read_config(text);
        assert_int_equal(strlen(got.name), length);
        assert_string_equal(got.password, "next");
    }
    char key[2048];
    snprintf(key, sizeof key, "%01024d = 1", 0);
    assert_refused(read_config(key), ":1: a name has at most 1023 bytes");
}

TEST(the_printed_configuration_reads_back_and_keeps_secrets) {
    outcome got = READ("--print-config", "--name", "a ;b", "--password", "hunter2", "--loss=0.1");
    assert_int_equal(got.status, TW_EXIT_DONE);
    assert_false(got.goes_on);
    assert_lacks(got.output, "hunter2");

    assert_refused(read_config(got.output), "password is empty");
    setenv("GAME_PASSWORD", "again", 1);
    outcome again = read_config(got.output);
    unsetenv("GAME_PASSWORD");
    assert_string_equal(again.password, "again");
    assert_string_equal(again.name, "a ;b");
    assert_true(again.loss == 0.1);
}

TEST(help_and_version_end_the_program) {
    outcome got = READ("--tick-rate=5", "--help");
    assert_false(got.goes_on);
    assert_contains(got.output, "--tick-rate HZ            ticks a second (default 60)");
    assert_contains(got.output, "Example:\n  game --seed 1");
    assert_contains(READ("--version").output, tw_version());
}

static tw_result read_with(tw_allocator failing, void *context) {
    allocator = failing;
    outcome got = READ("--name", "Ann", "--config", context, "file");
    allocator = (tw_allocator){0};
    if (got.goes_on) return TW_OK;
    assert_contains(got.output, "out of memory");
    return TW_ERR_MEMORY;
}

TEST(a_failed_allocation_is_an_error) {
    fail_each_allocation(read_with, (char *)temp_text("small.ini", "seed = 1"));
}

TEST(a_quote_in_a_comment_is_no_part_of_the_value) {
    const char *const lines[][2] = {
        {"name = \"a b\" ; was \"c\"", "a b"},
        {"name = \"a\"; was \"c\"", "a"},
        {"name = \"a\"\t# was \"c\"", "a"},
        {"name = \"a ;b\" ; 5\" wide", "a ;b"},
        {"name = \"\" ; \"c\"", ""},
        {"name = a ; was \"c\"", "a"},
        {"name = a\xc2\xa0; was \"c\"", "a"},
        {"name = \"say \"hi\"\" ; \"c\"", "say \"hi\""},
        {"name = \"a\"#1\"", "a\"#1"},
        {"name = \"C:\\x41\\\" ; \"c\"", "C:\\x41\\"},
        {"name = e\"\\x22 ;\\x0A\" ; \"c\"", "\" ;\n"},
    };
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++) {
        outcome got = read_config(lines[i][0]);
        assert_true(got.goes_on);
        assert_string_equal(got.name, lines[i][1]);
    }
    assert_refused(read_config("name = \"a\" junk"), ":1: expected ' ;' or the end of the line");
    assert_refused(read_config("name = \"a\" junk ; \"c\""), ":1: it is unclear which quote");
    assert_refused(read_config("name = \"open ; was \"c\""), ":1: it is unclear which quote");
    assert_refused(read_config("name ; a = \"c\""), ":1: expected NAME = VALUE");
    assert_refused(read_config("name = e\"\\x4\""), ":1: in e\"...\", a backslash");
    assert_refused(read_config("name = e\"\\x00\""), ":1: in e\"...\", a backslash");
}

static void assert_reads_back(char *name) {
    outcome printed = READ("--print-config", "--name", name);
    assert_null(strpbrk(printed.output, "\x1b\r\xff"));
    outcome got = read_config(printed.output);
    if (!got.goes_on) fail_msg("%s%s", printed.output, got.output);
    assert_string_equal(got.name, name);
}

TEST(any_printed_text_reads_back) {
    const char *const pieces[] = {"",  "\"",    " ",  ";",        "# ",
                                  "e", "\\x41", "\n", "\xc2\xa0", "\xff\x1b"};
    enum { PIECES = sizeof pieces / sizeof *pieces };
    char name[6000];
    for (size_t i = 0; i < (size_t)PIECES * PIECES * PIECES; i++) {
        snprintf(name, sizeof name, "%s%s%s", pieces[i % PIECES], pieces[i / PIECES % PIECES],
                 pieces[i / PIECES / PIECES]);
        assert_reads_back(name);
    }
    snprintf(name, sizeof name, "%05000d", 7);
    assert_reads_back(name);
}

TEST(an_empty_secret_or_guard_is_refused_from_every_source) {
    char *const names[][2] = {{"--password", "GAME_PASSWORD"}, {"--issuer", "GAME_ISSUER"}};
    char *const blanks[] = {"", " ", "\t\xc2\xa0"};
    for (size_t i = 0; i < 2; i++) {
        for (size_t j = 0; j < 3; j++) {
            assert_refused(READ(names[i][0], blanks[j]), " is empty");
            char line[64];
            snprintf(line, sizeof line, "%s = \"%s\"", names[i][0] + 2, blanks[j]);
            assert_refused(read_config(line), " is empty");

            setenv(names[i][1], blanks[j], 1);
            outcome got = READ("file");
            unsetenv(names[i][1]);
            assert_refused(got, names[i][1]);
        }
    }
    setenv("GAME_CONFIG", "", 1);
    outcome got = READ("file");
    unsetenv("GAME_CONFIG");
    assert_refused(got, "GAME_CONFIG is empty");
    assert_refused(read_config("; password is set, and secret  ; flag"), ":1: password is empty");
}

TEST(an_empty_secret_gives_way_to_a_real_one) {
    setenv("GAME_PASSWORD", "", 1);
    setenv("GAME_SEED", "", 1);
    outcome got = read_config("password =\npassword = real");
    unsetenv("GAME_PASSWORD");
    unsetenv("GAME_SEED");
    assert_string_equal(got.password, "real");
    assert_false(got.seed_given);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flags_take_both_forms),
        cmocka_unit_test(wrong_usage_names_the_cause),
        cmocka_unit_test(what_could_be_misread_is_refused),
        cmocka_unit_test(a_flag_wins_over_the_environment_and_that_over_the_file),
        cmocka_unit_test(a_file_reads_the_same_however_it_was_saved),
        cmocka_unit_test(a_mistake_in_a_file_names_its_line),
        cmocka_unit_test(a_long_line_is_whole),
        cmocka_unit_test(the_printed_configuration_reads_back_and_keeps_secrets),
        cmocka_unit_test(help_and_version_end_the_program),
        cmocka_unit_test(a_failed_allocation_is_an_error),
        cmocka_unit_test(a_quote_in_a_comment_is_no_part_of_the_value),
        cmocka_unit_test(any_printed_text_reads_back),
        cmocka_unit_test(an_empty_secret_or_guard_is_refused_from_every_source),
        cmocka_unit_test(an_empty_secret_gives_way_to_a_real_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
