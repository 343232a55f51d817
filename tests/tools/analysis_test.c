/* Worlds, times, sampling, level data and saves on the command line; and spectators' places. */
#include "shell.h"
#include "squad_match.h"

#include <signal.h>
#include <tickwire/storage.h>

/* The ticks that an export of the duel has, with these flags, from the file and from a pipe. */
static void check_ticks(const char *flags, const char *expected) {
    const char *const ways[] = {"tw export duel.twr", "cat duel.twr | tw export -"};
    for (int i = 0; i < 2; i++) {
        char line[256];
        snprintf(line, sizeof line, "%s --entity 0 %s | tail -n +2 | cut -d, -f1 | xargs", ways[i],
                 flags);
        assert_string_equal(shell(0, line).out, expected);
    }
}

TEST(times_count_from_the_start_or_from_the_world) {
    record_duel("duel", "Ada", false);
    check_ticks("--from 0:01 --to 0:01.2", "20 21 22\n");
    check_ticks("--from 3.7s", "47 48 49\n");
    check_ticks("--from 0:00:03.8 --to 1:30", "48 49\n");
    check_ticks("--from 11 --to 0.2s", "11 12\n");
    check_ticks("--world 1 --from 0.8s", "48 49\n");
    check_ticks("--world 0 --from 38", "38 39\n");
    check_ticks("--world 1 --every 4", "40 44 48\n");

    const char *const wrong[] = {"1:5", "1:60",  "1.5",        "1.5:00", ":30",
                                 "-1",  "1:00s", "1:00:00:00", "nans"};
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++) {
        char line[64];
        snprintf(line, sizeof line, "tw play duel.twr --from=%s", wrong[i]);
        assert_contains(shell(2, line).err, "such as 1:30");
    }
    assert_contains(shell(2, "tw play duel.twr --from 0:02 --to 1s").err, "is after");
    assert_contains(shell(2, "tw play duel.twr --world 2").err, "no world 2");
    assert_contains(shell(1, "tw cut duel.twr -o none.twr --from 99999999999999999999999s").err,
                    "no ticks");
}

TEST(sampling_keeps_every_event) {
    record_duel("duel", "Ada", false);
    const char *lines = shell(0, "tw export duel.twr --every 100 --format jsonl").out;
    assert_contains(lines, "{\"tick\":25,\"event\":\"Kill\"");
    assert_lacks(lines, "{\"tick\":25,\"entity\"");
}

TEST(info_lists_worlds_and_level_writes_their_data) {
    record_duel("duel", "Ada", false);
    assert_contains(shell(0, "tw info duel.twr").out, "  1: ticks 40 to 49 (0:03.0 to 0:03.9)\n");
    const char *json = shell(0, "tw info duel.twr --json").out;
    assert_contains(
        json,
        "\"worlds\":[{\"world\":0,\"first_tick\":10,\"last_tick\":39,\"ticks\":30},{\"world\":1,");
    assert_string_equal(shell(0, "cat duel.twr | tw info - --json").out, json);

    assert_string_equal(shell(0, "tw level duel.twr | od -An -tu8 | xargs").out, "10\n");
    assert_string_equal(
        shell(0, "tw level duel.twr --world 1 -o map && od -An -tu8 map | xargs").out, "40\n");
    assert_contains(shell(1, "tw level duel.twr -o map").err, "--force");
    shell(2, "tw level duel.twr -o duel.twr --force");
    import_as("bare", "tick,entity,A.x\n0,0,1\n", NULL);
    assert_contains(shell(1, "tw level bare.twr").err, "no level data");
}

static void run(squad_match *match, squad_client *guests, int count, int ticks) {
    for (int tick = 0; tick < ticks; tick++) {
        squad_tick(match);
        for (int i = 0; i < count; i++) tw_client_update(guests[i].client, match->now_ns, NULL);
    }
}

TEST(players_have_their_names_as_text_and_their_round_trips) {
    squad_match match =
        squad_host((tw_server_desc){0}, (tw_network_desc){.conditions.latency_ms = 200}, NULL);
    squad_record(&match, "names.twr");
    const char *const names[] = {"=A\"\033[2J", "Twin", "Twin"};
    squad_client guests[3];
    for (int i = 0; i < 3; i++) {
        guests[i] = squad_join(match.network, (tw_client_desc){.name = names[i]});
        run(&match, guests, i + 1, 60);
    }
    for (int i = 0; i < 3; i++) squad_leave(&guests[i]);
    squad_end(&match);

    const char *text = shell(0, "tw info names.twr").out;
    assert_lacks(text, "\033");
    const char *second = strstr(text, "  2: \"Twin\", round trip ");
    assert_non_null(second);
    assert_in_range(strtoul(strstr(second, "trip ") + 5, NULL, 10), 200, 280);
    assert_contains(shell(0, "tw info names.twr --json").out,
                    "\"players\":[{\"id\":1,\"name\":\"=A\\\"");

    const char *table = shell(0, "tw export names.twr --players --from 180").out;
    assert_contains(table, "tick,player,name,team,away,round_trip_ms,shown_tick\n180,1,\"'=A\"\"");
    assert_contains(table, "\n180,3,Twin,0,0,");
    assert_contains(shell(0, "tw export names.twr --players --format jsonl --from 180").out,
                    "{\"tick\":180,\"player\":2,\"name\":\"Twin\",");
    assert_contains(shell(2, "tw play names.twr --as twin").err, "players 2 and 3");
}

TEST(info_and_export_read_a_save) {
    tw_world *world;
    assert_ok(tw_world_create(&(tw_world_desc){.schema = &squad_schema}, &world, NULL));
    tw_entity entity = tw_entity_create(world);
    assert_ok(squad_wallet_set(world, entity, (squad_wallet){250}));
    assert_ok(tw_entity_set_owner(world, entity, 9));
    tw_world_set_tick(world, 77);
    assert_ok(tw_world_save(world, temp_path("world.save"), true, NULL));
    tw_world_destroy(world);

    assert_contains(shell(0, "tw info world.save").out, "a save of tick 77\nentities: 1\n");
    assert_contains(shell(0, "tw info world.save --json").out, "{\"save\":true,");
    assert_string_equal(shell(0, "tw export world.save --component Wallet --owners").out,
                        "tick,entity,generation,owner,Wallet.gold\n77,0,1,9,250\n");
    shell(0, "tw export '" SOURCE_DIR "/tests/formats/save-1.twsave' | tail -n +2 | grep -q .");

    assert_contains(shell(1, "tw play world.save").err, "is a save");
    assert_contains(shell(1, "head -c 60 world.save > short.save && tw info short.save").err,
                    "cut short");
    assert_contains(shell(1, "mkfifo pipe && { echo text > pipe & } && tw info pipe").err,
                    "not a Tickwire recording");
}

TEST(spectators_with_places_of_their_own_take_no_players) {
    for (uint32_t places = 0; places <= 2; places += 2) {
        squad_match match = squad_host((tw_server_desc){.max_clients = 1, .max_spectators = places},
                                       (tw_network_desc){0}, NULL);
        squad_client guests[6];
        for (int i = 0; i < 6; i++) {
            tw_client_desc desc = {.credentials.spectator = i < 3};
            if (i == 5) desc.ticket = tw_client_ticket(guests[0].client);
            guests[i] = squad_join(match.network, desc);
            run(&match, guests, i + 1, 15);
        }

        /* The last is a spectator who comes back to play. */
        const bool admitted[2][6] = {{true, false, false, false, false, true},
                                     {true, true, false, true, false, false}};
        for (int i = 0; i < 6; i++) {
            assert_int_equal(tw_client_ending(guests[i].client)->reason != TW_REASON_FULL,
                             admitted[places > 0][i]);
            squad_leave(&guests[i]);
        }
        squad_end(&match);
    }
}

TEST(a_dedicated_server_has_a_flag_for_those_places) {
    need_program("arena-server");
    child server = child_start(
        "arena-server --bind 127.0.0.1 --port 0 --spectators --max-clients 1 --max-spectators 1");
    int port = child_port(&server);
    child first =
        child_start("tickwire-replay capture 127.0.0.1:%d -o '%s'", port, temp_path("first.twr"));
    child_await(&server, "connected from");

    char line[128];
    snprintf(line, sizeof line, "tw capture 127.0.0.1:%d -o second.twr", port);
    assert_contains(shell(1, line).err, "1 of 1 spectators");
    snprintf(line, sizeof line, "arena-client 127.0.0.1:%d --headless --ticks 2", port);
    shell(0, line);
    assert_int_equal(child_stop(&server, SIGTERM), 0);
    assert_int_equal(child_wait(&first), 0);
}

TEST(an_unrecorded_event_has_no_columns_and_cannot_be_asked_for) {
    import_as(
        "talk", "tick,entity,Body.x\n1,0,5\n",
        "component Body { u8 x }  event Chat { u8 line }  event Voice [unrecorded] { u8 pcm }");
    assert_string_equal(shell(0, "tw export talk.twr --events").out,
                        "tick,event,sender,Chat.line\n");
    assert_contains(shell(2, "tw export talk.twr --component Voice").err, "marked unrecorded");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unrecorded_event_has_no_columns_and_cannot_be_asked_for),
        cmocka_unit_test(times_count_from_the_start_or_from_the_world),
        cmocka_unit_test(sampling_keeps_every_event),
        cmocka_unit_test(info_lists_worlds_and_level_writes_their_data),
        cmocka_unit_test(players_have_their_names_as_text_and_their_round_trips),
        cmocka_unit_test(info_and_export_read_a_save),
        cmocka_unit_test(spectators_with_places_of_their_own_take_no_players),
        cmocka_unit_test(a_dedicated_server_has_a_flag_for_those_places),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
