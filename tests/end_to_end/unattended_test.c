/* arena-server with the shipped configuration, and nobody at its keyboard. */
#include "programs.h"

#include <arena/game.h>
#include <jansson.h>
#include <signal.h>
#include <sys/stat.h>
#include <tickwire/client.h>
#include <tickwire/math.h>
#include <tickwire/platform.h>
#include <unistd.h>

/* Only what a test must change: it stays on loopback, on free ports, and has short rounds. */
#define SHIPPED                                                                                    \
    "--config " SOURCE_DIR "/deploy/arena-server.ini --http 127.0.0.1:0 --round-seconds 1"

enum { KILLS = 20 };

static void enter(const char *name) {
    assert_int_equal(mkdir(temp_path(name), 0700), 0);
    assert_int_equal(chdir(temp_path(name)), 0);
}

/* Appends the log's entries of one event. A kill may have cut the last line. */
static void collect(const char *log, const char *event, json_t *entries) {
    for (const char *end = strchr(log, '\n'); end; log = end + 1, end = strchr(log, '\n')) {
        json_t *entry = json_loadb(log, (size_t)(end - log), 0, NULL);
        assert_non_null(entry);
        const char *name = json_string_value(json_object_get(entry, "event"));
        if (name && strcmp(name, event) == 0) json_array_append(entries, entry);
        json_decref(entry);
    }
}

static json_t *last_field(const json_t *entries, const char *key) {
    return json_object_get(json_array_get(entries, json_array_size(entries) - 1), key);
}

TEST(twenty_kills_lose_no_world_ban_or_finished_recording) {
    enter("kills");
    uint64_t random = number_from_environment("TICKWIRE_SEED", 1);
    json_t *saves = json_array(), *finished = json_array();
    for (int kills = 0; kills <= KILLS; kills++) {
        server s = server_start(SHIPPED);
        if (json_array_size(saves)) {
            long long tick = strtoll(child_await(&s.process, "loaded tick "), NULL, 10);
            assert_true(tick >= json_integer_value(last_field(saves, "tick")));
        }

        char line[128];
        snprintf(line, sizeof line, "ban 10.0.%d.0/24 7d run %d\nbans\n", kills, kills);
        child_type(&s.process, line);
        for (int earlier = 0; earlier <= kills; earlier++) {
            snprintf(line, sizeof line, "  run %d\n", earlier);
            child_await(&s.process, line);
        }
        assert_int_equal(
            run_command(NULL, "until grep -qs 'run %d$' server.key.bans; do sleep 0.01; done",
                        kills),
            0);

        /* A change of round starts a save and a recording and finishes another, so kill near one.
         */
        for (uint64_t rounds = 1 + tw_random_next(&random) % 4; rounds > 0; rounds--) {
            usleep((useconds_t)(tw_random_next(&random) % 100000));
            child_type(&s.process, "round\n");
        }
        if (kills % 2) child_await(&s.process, "recording_finished");
        usleep((useconds_t)(tw_random_next(&random) % 50000));
        if (kills < KILLS) assert_int_equal(child_stop(&s.process, SIGKILL), 128 + SIGKILL);
        if (kills == KILLS) server_stop(&s);
        assert_lacks(s.process.err, "\"level\":\"error\"");
        collect(s.process.err, "saved", saves);
        collect(s.process.err, "recording_finished", finished);
    }

    print_message("%zu saves and %zu finished recordings\n", json_array_size(saves),
                  json_array_size(finished));
    assert_true(json_array_size(finished) > KILLS / 2);
    for (size_t i = 0; i < json_array_size(finished); i++) {
        const char *path = json_string_value(json_object_get(json_array_get(finished, i), "file"));
        assert_int_equal(run_command(NULL, "tickwire-replay verify %s", path), 0);
    }
    assert_int_equal(run_command(NULL, "! ls world.tws.*.part"), 0);
    json_decref(saves);
    json_decref(finished);
}

TEST(the_log_has_joins_chat_and_each_rounds_result_as_fields) {
    enter("log");
    server s = server_start(SHIPPED " --npcs 30 --map-size 1024 --round-seconds 0");
    tw_client_desc desc = {.schema = &arena_schema, .name = "a\n; quit"};
    char address[32];
    snprintf(address, sizeof address, "127.0.0.1:%d", s.port);
    assert_ok(tw_enet_connect(&(tw_enet_desc){.address = address}, &desc.transport, NULL));
    tw_client *client;
    assert_ok(tw_client_create(&desc, &client, NULL));

    bool said = false, heard = false, killed = false;
    for (int polls = 0; !heard || !killed; polls++) {
        assert_true(polls < 30000);
        usleep(2000);
        assert_ok(tw_client_update(client, tw_now_ns(), NULL));
        if (!said &&
            tw_player_entity(tw_client_mirror(client), tw_client_player(client), ARENA_TRANSFORM)) {
            assert_ok(tw_client_send(client, ARENA_SAY, &(arena_say){"gg\"\n"}, NULL));
            said = true;
        }
        for (tw_notice notice; tw_client_poll(client, &notice);) {
            heard |= notice.kind == TW_NOTICE_EVENT && notice.event.type == ARENA_CHAT;
            killed |= notice.kind == TW_NOTICE_EVENT && notice.event.type == ARENA_KILL;
        }
    }
    child_type(&s.process, "kick 1 bye\nround\nquit\n");
    expect_exit(&s.process, 0);
    tw_client_destroy(client);
    tw_transport_destroy(desc.transport);

    const char *who = "\"player\":\"1\",\"name\":\"a\\\\x0a; quit\",\"address\":\"127.0.0.1\"";
    const char *const events[][2] = {{"connect", "}"},
                                     {"chat", ",\"text\":\"gg\\\"\\\\x0a\"}"},
                                     {"disconnect", ",\"reason\":\"kicked\"}"},
                                     {"kick", ",\"reason\":\"bye\"}"}};
    for (size_t i = 0; i < sizeof events / sizeof *events; i++) {
        char fields[256];
        snprintf(fields, sizeof fields, "\"event\":\"%s\",%s%s\n", events[i][0], who, events[i][1]);
        assert_contains(s.process.err, fields);
    }
    assert_contains(s.process.err, "\"event\":\"round_end\",\"round\":1");

    json_t *standings = json_array();
    collect(s.process.err, "standing", standings);
    assert_int_equal(json_integer_value(last_field(standings, "place")), 10);
    assert_true(json_integer_value(json_object_get(json_array_get(standings, 0), "kills")) > 0);
    json_decref(standings);
}

TEST(systemd_accepts_the_unit) {
    need_program("systemd-analyze");
    child check;
    assert_int_equal(run_command(&check,
                                 "sed 's|^ExecStart=|&" BIN_DIR
                                 "/|; s|^#\\([A-Z]\\)|\\1|' " SOURCE_DIR
                                 "/deploy/arena-server.service > %s && systemd-analyze verify %s",
                                 temp_path("arena.service"), temp_path("arena.service")),
                     0);
    assert_lacks(check.err, "arena.service");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(twenty_kills_lose_no_world_ban_or_finished_recording),
        cmocka_unit_test(the_log_has_joins_chat_and_each_rounds_result_as_fields),
        cmocka_unit_test(systemd_accepts_the_unit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
