#include "shell.h"

static int set_up(void **state) {
    (void)state;
    record_duel("server", "Ada", false);
    record_duel("client", "Ada", true);
    return 0;
}

TEST(wrong_usage_exits_2_and_help_has_an_example) {
    const char *const wrong[] = {
        "tw",
        "tw rewind",
        "tw info",
        "tw import a.csv",
        "tw cut server.twr",
        "tw cut server.twr -o server.twr --force",
        "tw capture no!host",
        "tw diff server.twr",
        "tw export server.twr --format xml",
        "tw export server.twr --from 9 --to 8",
        "tw export server.twr --entity one",
        "tw play server.twr --component Mana",
        "tw help rewind",
    };
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++) {
        child result = shell(2, wrong[i]);
        assert_string_equal(result.out, "");
        assert_string_not_equal(result.err, "");
    }

    shell(0, "for c in '' info play export import cut verify diff profile serve capture; do "
             "tw $c --help | grep -q '  tickwire-replay [a-z]' && tw $c --version || exit 1; done");
    assert_contains(shell(0, "tw help export").out, "Usage: tickwire-replay export");
    assert_contains(shell(2, "tw export server.twr --component Health.hp").err, "give Health");
}

TEST(info_sums_up_a_file_or_a_pipe) {
    const char *json = shell(0, "tw info server.twr --json").out;
    assert_contains(
        json,
        "{\"ticks\":40,\"first_tick\":10,\"last_tick\":49,\"tick_rate\":10,\"truncated\":false,");
    assert_contains(json, "\"host\":\"Ada\"");
    assert_string_equal(shell(0, "cat server.twr | tw info - --json").out, json);
    if (!getenv("TICKWIRE_PROGRAMS")) /* Windows has no such file */
        assert_string_equal(shell(0, "cat server.twr | tw info /dev/stdin --json").out, json);

    assert_contains(shell(0, "tw info server.twr").out, "i32 hp [min = 0, max = 100]");
    assert_contains(shell(1, "echo hello | tw info -").err, "is not a Tickwire recording");
    assert_contains(shell(1, ": | tw info -").err, "it is empty");
    assert_contains(shell(1, ": > empty.twr; tw info empty.twr").err, "it is empty");
    assert_lacks(shell(1, "echo hello | tw info -").err, "it is empty");
}

TEST(play_tells_of_spawns_events_and_changes) {
    const char *told = shell(0, "tw play server.twr").out;
    assert_contains(told, "tick 10: spawn 0:1 Health hp=15 Name text=\"Ada\"\n");
    assert_contains(told, "tick 25: event Kill victim=0:1 source=1:1\n");
    assert_contains(told, "tick 40: a new world\n");
    assert_contains(strstr(told, "a new world"), "tick 40: despawn 2:1\n");
    assert_contains(told, "played 40 ticks with 2 events\n");

    assert_string_equal(shell(0, "tw play server.twr --changes --entity 0 --from 24 --to 25").out,
                        "tick 24: change 0:1 Health hp=2->1\ntick 25: remove 0:1 Health hp=1\n"
                        "tick 25: add 0:1 Dead\ntick 25: event Kill victim=0:1 source=1:1\n"
                        "played 2 ticks with 1 events\n");
}

TEST(export_selects_ticks_entities_and_components) {
    const char *expected = "tick,entity,generation,Health.hp,Dead\n24,0,1,1,\n25,0,1,,1\n";
    assert_string_equal(
        shell(0, "tw export server.twr --from 24 --to=25 --component health,Dead").out, expected);
    assert_string_equal(
        shell(0, "cat server.twr | tw export - --from 24 --to 25 --component Health,Dead").out,
        expected);

    assert_string_equal(shell(0, "tw export server.twr --from 49 --entity 1:1,2,0:2").out,
                        "tick,entity,generation,Health.hp,Name.text,Weapon.ammo,Map.marks,Dead\n"
                        "49,1,1,,,17,3,\n49,2,1,,,,,\n");
    assert_string_equal(
        shell(0, "tw export client.twr --complete-only --to 13 --component Health").out,
        "tick,entity,generation,Health.hp\n10,0,1,15\n12,0,1,13\n");
}

TEST(export_writes_events_and_json_lines) {
    assert_string_equal(shell(0, "tw export server.twr --events").out,
                        "tick,event,sender,Kill.victim,Kill.source,Chat.text\n25,Kill,0,0:1,1:1,"
                        "\n49,Chat,0,,,Ada\n");
    assert_string_equal(
        shell(0, "tw export server.twr --format jsonl --from 25 --to 25 --entity 0").out,
        "{\"tick\":25,\"entity\":0,\"generation\":1,\"components\":{\"Name\":{\"text\":\"Ada\"},"
        "\"Dead\":true}}\n"
        "{\"tick\":25,\"event\":\"Kill\",\"sender\":0,\"fields\":{\"victim\":\"0:1\",\"source\":"
        "\"1:1\"}}\n");

    import_as("kinds", "tick,entity,A.on,A.x,A.turn,A.bag.count\n0,0,1,nan,0 0 0 1,1\n",
              "component A { bool on  f32 x  quat turn  u8 bag[..2] }");
    assert_contains(shell(0, "tw export kinds.twr --format jsonl").out,
                    "{\"on\":true,\"x\":\"nan\",\"turn\":[0,0,0,1],\"bag.count\":1,\"bag[0]\":0}");
}

TEST(export_gives_each_listed_type_or_says_why_not) {
    child result = shell(0, "tw export server.twr --component Kill");
    assert_string_equal(result.out,
                        "tick,event,sender,Kill.victim,Kill.source\n25,Kill,0,0:1,1:1\n");
    assert_string_equal(result.err, "");

    assert_contains(shell(0, "tw export server.twr --component Health,Kill").err,
                    "Kill is left out");
    assert_contains(shell(0, "tw export server.twr --component Health,Kill --events").err,
                    "Health is left out");
    assert_string_equal(shell(0, "tw export server.twr --component Health,Kill --format jsonl").err,
                        "");

    import_as("inputs", "tick,entity\n0,0\n", "input Keys { bool fire }");
    assert_contains(shell(2, "tw export inputs.twr --component Keys").err, "not recorded");
}

TEST(selecting_no_ticks_is_never_silent) {
    const char *range = "server.twr has no ticks in that range; it runs from 10 to 49";
    assert_contains(shell(0, "tw export server.twr --from 50").err, range);
    assert_contains(shell(0, "tw play server.twr --to 9").err, range);
    assert_contains(shell(1, "tw diff server.twr server.twr --from 50").err, range);
    assert_contains(shell(1, "tw profile server.twr --from 50 --json").err, range);
    assert_contains(shell(1, "tw serve server.twr --port 0 --from 50").err, range);
    assert_contains(shell(0, "cat server.twr | tw export - --to 9").err,
                    "the input has no ticks in that range\n");

    shell(0, "tw cut client.twr --from 11 --to 11 -o stale.twr");
    assert_contains(shell(0, "tw export stale.twr --complete-only").err, "only incomplete ticks");
    assert_contains(shell(1, "tw diff server.twr stale.twr --view").err, "only incomplete ticks");
}

TEST(a_players_name_stays_text_and_comes_back_unchanged) {
    const struct {
        const char *name, *csv, *json;
    } cases[] = {
        {"=1+1", "'=1+1", "=1+1"},
        {"'=1+1", "''=1+1", "'=1+1"},
        {" @a", "\"' @a\"", " @a"},
        {"", "'", ""},
        {"12", "'12", "12"},
        {"a;-1", "\"a;-1\"", "a;-1"},
        {"say \"hi\",\nbye\r", "\"say \"\"hi\"\",\nbye\\x0d\"", "say \\\"hi\\\",\\u000abye\\u000d"},
        {"\033[2J\xC2\x9B", "\\x1b[2J\\xc2\\x9b", "\\u001b[2J\\u009b"},
        {"C:\\x1b\\x41", "C:\\x5cx1b\\x41", "C:\\\\x1b\\\\x41"},
        {"Zoë\xFF", "Zoë\\xff", "Zoë\\ufffd"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        record_duel("named", cases[i].name, false);
        char expected[128];
        snprintf(expected, sizeof expected, "\n10,0,1,15,%s,,,\n", cases[i].csv);
        assert_contains(shell(0, "tw export named.twr | tee named.csv").out, expected);
        shell(0, "tw import named.csv -o - | tw diff named.twr -");

        snprintf(expected, sizeof expected, "{\"text\":\"%s\"}", cases[i].json);
        assert_contains(shell(0, "tw export named.twr --format jsonl").out, expected);

        const char *shown =
            shell(0, "tw play named.twr; tw info named.twr; tw diff named.twr server.twr; :").out;
        assert_null(strpbrk(shown, "\033\r\x9B\xFF"));
        assert_lacks(shown, "\nbye");
    }
}

TEST(a_closed_pipe_ends_it_quietly_but_a_full_disk_does_not) {
    shell(0, "(echo tick,entity; seq 0 30000 | sed 's/^/0,/') | tw import - -o wide.twr");
    child result = shell(0, "(tw export wide.twr; echo status $? >&2) | head -n 1");
    assert_string_equal(result.err, "status 0\n");
    assert_contains(shell(1, "tw export wide.twr > /dev/full").err, "No space left");
}

TEST(cut_keeps_the_ticks_events_and_worlds_of_a_range) {
    shell(0, "tw cut server.twr --from 25 --to 45 -o part.twr");
    assert_contains(shell(0, "tw info part.twr --json").out,
                    "\"ticks\":21,\"first_tick\":25,\"last_tick\":45");
    shell(0, "tw diff server.twr part.twr --from 25 --to 45");
    const char *told = shell(0, "tw play part.twr").out;
    assert_contains(told, "tick 25: event Kill");
    assert_contains(told, "tick 40: a new world");

    assert_contains(shell(1, "tw cut server.twr -o part.twr").err, "--force");
    assert_contains(shell(1, "tw cut server.twr --from 50 -o none.twr").err,
                    "no ticks in that range");
    shell(1, "test -e none.twr");
}

TEST(verify_fails_on_a_cut_or_damaged_file_which_cut_mends) {
    assert_string_equal(shell(0, "tw verify server.twr").out, "ok: 40 ticks\n");

    size_t size;
    char *bytes = read_file(temp_path("server.twr"), &size);
    write_file(temp_path("short.twr"), bytes, size - 200);
    bytes[size - 200] ^= 1;
    write_file(temp_path("flipped.twr"), bytes, size);
    free(bytes);

    assert_string_equal(shell(1, "tw verify short.twr").out, "cut short: 30 ticks play\n");
    assert_contains(shell(0, "tw info short.twr --json").out, "\"truncated\":true");
    assert_contains(shell(0, "tw export short.twr").err, "cut short after tick 39");
    shell(0, "tw cut short.twr -o - | tw verify -");

    child result = shell(1, "tw verify flipped.twr");
    assert_string_equal(result.out, "damaged: 30 ticks play\n");
    assert_contains(result.err, "flipped.twr is damaged");
    assert_lacks(shell(1, "tw export flipped.twr").out, "\n40,");
}

TEST(diff_names_the_first_difference) {
    import_as("a", "tick,entity,A.x,B\n1,0,5,\n1,1,6,1\n2,1,7,1\n", NULL);
    const char *const cases[][2] = {
        {"tick,entity,A.x,B\n1,0,5,\n1,1,6.5,1\n", "tick 1, entity 1:1, A.x: 6 against 6.5\n"},
        {"tick,entity,A.x,B\n1,1,6,1\n", "tick 1, entity 0:1: only in a.twr\n"},
        {"tick,entity,A.x,B\n1,0,5,1\n", "tick 1, entity 0:1, B: only in b.twr\n"},
        {"tick,entity,A.x\n1,0,5\n1,1,6\n", "tick 1, entity 1:1, B: only in a.twr\n"},
        {"tick,entity,A.x,A.y\n1,0,5,0\n", "tick 1, entity 0:1, A.y: only in b.twr\n"},
        {"tick,entity,generation,A.x\n1,0,2,5\n", "tick 1, entity 0:2: only in b.twr\n"},
        {"tick,entity,A.x,B\n1,0,5,\n1,1,6,1\n", "tick 2: only in a.twr\n"},
        {"tick,entity\n0,0\n", "tick 0: only in b.twr\n"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        import_as("b", cases[i][0], NULL);
        assert_string_equal(shell(1, "tw diff a.twr b.twr").out, cases[i][1]);
    }
}

TEST(a_view_may_hold_less_but_nothing_else) {
    assert_string_equal(shell(0, "tw diff server.twr client.twr --view").out,
                        "no difference in 20 complete ticks\n");
    assert_contains(shell(1, "tw diff server.twr client.twr").out, "only in server.twr");
    assert_contains(shell(1, "tw diff client.twr server.twr --view").out, "tick 10, entity");

    record_duel("other", "Eve", true);
    assert_contains(shell(1, "tw diff server.twr other.twr --view").out,
                    "Name.text: \"Ada\" against \"Eve\"");
    import_as("late", "tick,entity\n90,0\n", NULL);
    assert_contains(shell(1, "tw diff server.twr late.twr --view").err,
                    "no complete tick in common");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wrong_usage_exits_2_and_help_has_an_example),
        cmocka_unit_test(info_sums_up_a_file_or_a_pipe),
        cmocka_unit_test(play_tells_of_spawns_events_and_changes),
        cmocka_unit_test(export_selects_ticks_entities_and_components),
        cmocka_unit_test(export_writes_events_and_json_lines),
        cmocka_unit_test(export_gives_each_listed_type_or_says_why_not),
        cmocka_unit_test(selecting_no_ticks_is_never_silent),
        cmocka_unit_test(a_players_name_stays_text_and_comes_back_unchanged),
        cmocka_unit_test(a_closed_pipe_ends_it_quietly_but_a_full_disk_does_not),
        cmocka_unit_test(cut_keeps_the_ticks_events_and_worlds_of_a_range),
        cmocka_unit_test(verify_fails_on_a_cut_or_damaged_file_which_cut_mends),
        cmocka_unit_test(diff_names_the_first_difference),
        cmocka_unit_test(a_view_may_hold_less_but_nothing_else),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
