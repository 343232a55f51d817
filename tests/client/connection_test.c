/* A client against a proper server: schemas and versions, notices, messages and recordings. */
#include "server/fixture.h"

#include <tickwire/replay.h>

static const tw_conditions clean = {0};

/* The game's schema with one piece of its text replaced. */
static tw_schema *edited_schema(const char *from, const char *to) {
    char *text = read_file(SOURCE_DIR "/tests/server/yard.schema", NULL);
    const char *at = strstr(text, from);
    assert_non_null(at);
    char edited[4096];
    snprintf(edited, sizeof edited, "%.*s%s%s", (int)(at - text), text, to, at + strlen(from));
    free(text);

    tw_schema *schema;
    assert_ok(tw_schema_parse(edited, strlen(edited), "edited", NULL, &schema, NULL));
    return schema;
}

TEST(another_schema_is_refused_by_both_ends_naming_the_difference) {
    tw_schema *schema = edited_schema("max = 1000, default", "max = 2000, default");
    server_fixture *f = fixture_start((tw_server_desc){0}, clean);
    test_client *c = fixture_connect(f, (tw_client_desc){.schema = schema});
    const tw_ending *ending = fixture_run_until_ended(f, c);
    fixture_run(f, 2);

    assert_int_equal(ending->reason, TW_REASON_SCHEMA);
    assert_int_equal(f->last_ending.reason, TW_REASON_SCHEMA);
    assert_contains(ending->message, "Health: ours has 'i32 hp");
    assert_contains(f->log.text, "Health: ours has 'i32 hp");
    assert_true(c->connections == 0 && f->joins == 0);
    fixture_destroy(f);
    tw_schema_destroy(schema);
}

TEST(server_only_data_locks_no_client_out) {
    tw_schema *schema = edited_schema("component Plan [server_only] { u32 goal }", "");
    server_fixture *f = fixture_start((tw_server_desc){0}, clean);
    test_client *c = fixture_connect(f, (tw_client_desc){.schema = schema});
    fixture_run_until_playing(f, c);

    /* Its types are numbered differently from the server's. */
    tw_type_id chat = tw_schema_find(schema, "Chat");
    assert_int_not_equal(chat, YARD_CHAT);
    assert_ok(tw_client_send(c->client, chat, &(yard_chat){"hello"}, NULL));
    fixture_run(f, 2);
    assert_string_equal(f->last_chat, "hello");
    fixture_destroy(f);
    tw_schema_destroy(schema);
}

TEST(another_version_of_the_game_is_refused_naming_both) {
    server_fixture *f = fixture_start((tw_server_desc){.game_version = "2.0"}, clean);
    test_client *c =
        fixture_connect(f, (tw_client_desc){.schema = &yard_schema, .game_version = "2.0b"});
    const tw_ending *ending = fixture_run_until_ended(f, c);
    assert_int_equal(ending->reason, TW_REASON_VERSION);
    assert_contains(ending->message, "'2.0' of the game, and the client '2.0b'");
    fixture_join(f, (tw_client_desc){.game_version = "2.0"});
    fixture_destroy(f);
}

TEST(a_client_with_no_schema_takes_the_sent_part_of_the_servers) {
    server_fixture *f = fixture_start((tw_server_desc){.game_version = "2.0"}, clean);
    tw_entity body = spawn_body(f->world, 3, 4);
    test_client *c = fixture_connect(f, (tw_client_desc){0});
    assert_null(mirror_of(c));
    assert_null(tw_client_level(c->client, NULL));
    assert_int_equal(tw_client_set_input(c->client, YARD_CONTROLS, NULL), TW_ERR_ARGUMENT);
    fixture_run_until_playing(f, c);

    const tw_schema *schema = tw_world_schema(mirror_of(c));
    const yard_body *seen = tw_get(mirror_of(c), body, tw_schema_find(schema, "Body"));
    assert_true(seen->at.x == 3 && seen->at.y == 4);
    assert_int_equal(tw_schema_find(schema, "Plan"), 0);
    assert_null(tw_type_field(tw_schema_type(schema, tw_schema_find(schema, "Cargo")), "carrier"));
    fixture_destroy(f);
}

TEST(notices_come_in_order_and_the_end_comes_last) {
    server_fixture *f = fixture_start((tw_server_desc){.level = "map", .level_size = 3}, clean);
    test_client *c = fixture_connect(f, (tw_client_desc){.schema = &yard_schema});
    c->stalled = true;
    char kinds[32] = "";
    size_t count = 0;

    for (int tick = 0; tick < SECOND; tick++) {
        if (tw_server_get_stats(f->server).snapshots == 1)
            assert_ok(yard_spark_emit(f->world, (yard_spark){0}, tw_to_everyone()));
        if (tw_server_get_stats(f->server).snapshots == 2) tw_server_close(f->server, NULL);
        fixture_run(f, 1);
        tw_client_update(c->client, f->now_ns, NULL);
        for (tw_notice notice; tw_client_poll(c->client, &notice) && count < sizeof kinds - 1;) {
            kinds[count++] = "CLTEX"[notice.kind];
            if (notice.kind == TW_NOTICE_LEVEL) assert_memory_equal(notice.level, "map", 3);
        }
    }
    assert_string_equal(kinds, "CLTETX");
    fixture_destroy(f);
}

TEST(every_tick_is_complete_on_a_clean_link_and_a_quarter_on_a_poor_one) {
    for (int loss = 0; loss <= 5; loss += 5) {
        tw_conditions link = {.latency_ms = 250, .loss_percent = loss};
        server_fixture *f = fixture_start((tw_server_desc){0}, link);
        spawn_noise(f->world, 400);
        test_client *c = fixture_join(f, (tw_client_desc){0});
        uint64_t random = 1;
        for (int i = 0; i < 3 * SECOND; i++) {
            randomize_noise(f->world, &random);
            fixture_run(f, 1);
        }

        tw_client_stats stats = tw_client_get_stats(c->client);
        assert_true(stats.ticks_applied == c->ticks && stats.ticks_complete == c->complete_ticks);
        assert_true(c->ticks > 2 * SECOND);
        if (loss == 0)
            assert_int_equal(c->complete_ticks, c->ticks);
        else
            assert_in_range(c->complete_ticks, c->ticks / 4, c->ticks - 1);
        fixture_destroy(f);
    }
}

TEST(a_light_client_acknowledges_and_plays_with_an_empty_mirror) {
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){.latency_ms = 50});
    test_client *c = fixture_join(f, (tw_client_desc){.light = true});
    tw_entity avatar = spawn_avatar(f, c, 0, 0);
    assert_ok(tw_client_set_input(c->client, YARD_CONTROLS, &(yard_controls){.walk = 1}));
    fixture_run(f, 15 * SECOND);

    assert_int_equal(tw_entity_count(mirror_of(c)), 0);
    assert_true(yard_body_get(f->world, avatar)->at.x > 14 * SECOND);
    assert_true(stats_of(f, c).acknowledged_tick + 10 > tw_world_tick(f->world));
    assert_in_range(tw_client_get_stats(c->client).input_lead, 0, 6);
    fixture_destroy(f);
}

TEST(only_from_client_events_can_be_sent_and_only_while_playing) {
    server_fixture *f = fixture_start((tw_server_desc){0}, clean);
    test_client *c = fixture_connect(f, (tw_client_desc){.schema = &yard_schema});
    assert_int_equal(tw_client_send(c->client, YARD_CHAT, NULL, NULL), TW_ERR_CLOSED);
    fixture_run_until_playing(f, c);

    tw_error err;
    assert_int_equal(tw_client_send(c->client, YARD_KILL, NULL, &err), TW_ERR_ARGUMENT);
    assert_contains(err.message, "Kill");
    assert_int_equal(tw_client_send(c->client, YARD_ALARM, NULL, NULL), TW_ERR_ARGUMENT);
    assert_int_equal(tw_client_set_input(c->client, YARD_BODY, NULL), TW_ERR_ARGUMENT);
    fixture_destroy(f);
}

TEST(a_client_that_leaves_while_connecting_never_joins) {
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){.latency_ms = 50});
    test_client *c = fixture_connect(f, (tw_client_desc){0});
    tw_client_leave(c->client);
    assert_int_equal(fixture_run_until_ended(f, c)->reason, TW_REASON_LEFT);
    assert_int_equal(f->joins, 0);
    fixture_destroy(f);
}

TEST(no_server_is_a_clear_end) {
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){.loss_percent = 100});
    test_client *c = fixture_connect(f, (tw_client_desc){.connect_timeout_ms = 1000});
    assert_int_equal(fixture_run_until_ended(f, c)->reason, TW_REASON_NO_SERVER);

    tw_client *client;
    assert_int_equal(tw_client_create(&(tw_client_desc){0}, &client, NULL), TW_ERR_ARGUMENT);
    fixture_destroy(f);
}

TEST(a_recording_can_be_asked_for_before_the_connection) {
    server_fixture *f = fixture_start((tw_server_desc){.tick_rate = 30}, clean);
    test_client *c = fixture_connect(f, (tw_client_desc){0}),
                *late = fixture_connect(f, (tw_client_desc){0});
    char value[] = "dust";
    tw_metadata map = {"map", value};
    tw_recorder_desc desc = {
        .path = temp_path("early.twr"), .metadata = &map, .metadata_count = 1, .timeout_ms = 60000};
    assert_ok(tw_client_record(c->client, &desc, NULL));

    /* This one's file appears while it is connecting. */
    tw_recorder_desc taken = {.path = temp_path("taken.twr"), .timeout_ms = 60000};
    assert_ok(tw_client_record(late->client, &taken, NULL));
    write_file(taken.path, "x", 1);
    value[0] = 'm';
    fixture_run(f, SECOND);

    tw_error err;
    assert_ok(tw_client_stop_recording(c->client, NULL));
    assert_int_equal(tw_client_stop_recording(late->client, &err), TW_ERR_EXISTS);
    assert_contains(err.message, "taken.twr");

    tw_replay *replay;
    assert_ok(tw_replay_open(&(tw_replay_desc){.path = desc.path}, &replay, NULL));
    const tw_replay_info *info = tw_replay_get_info(replay);
    assert_true(info->ticks == c->ticks && info->tick_rate == 30);
    assert_string_equal(info->metadata[0].value, "dust");
    tw_replay_close(replay);
    fixture_destroy(f);
}

static tw_result attempt_to_play(tw_allocator allocator, void *schema) {
    server_fixture *f = fixture_start((tw_server_desc){.level = "map", .level_size = 3}, clean);
    test_client *c = &f->clients[f->client_count++];
    assert_ok(tw_network_connect(f->network, NULL, &c->transport, NULL));
    tw_client_desc desc = {c->transport, schema, .allocator = allocator};
    tw_result result = tw_client_create(&desc, &c->client, NULL);

    if (result == TW_OK) {
        spawn_body(f->world, 1, 1);
        fixture_run(f, 8);
        tw_client_set_input(c->client, YARD_CONTROLS, NULL);
        tw_client_send(c->client, YARD_CHAT, NULL, NULL);
        assert_ok(yard_kill_emit(f->world, (yard_kill){0}, tw_to_everyone()));
        fixture_run(f, 8);
        if (c->endings) result = TW_ERR_MEMORY;
        if (c->endings) assert_int_equal(tw_client_ending(c->client)->reason, TW_REASON_MEMORY);
        if (!c->endings) assert_true(c->event_count == 1 && tw_entity_count(mirror_of(c)) == 1);
    }
    fixture_destroy(f);
    return result;
}

TEST(each_failed_allocation_is_an_error_or_an_end_and_leaks_nothing) {
    fail_each_allocation(attempt_to_play, (void *)&yard_schema);
    fail_each_allocation(attempt_to_play, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(another_schema_is_refused_by_both_ends_naming_the_difference),
        cmocka_unit_test(server_only_data_locks_no_client_out),
        cmocka_unit_test(another_version_of_the_game_is_refused_naming_both),
        cmocka_unit_test(a_client_with_no_schema_takes_the_sent_part_of_the_servers),
        cmocka_unit_test(notices_come_in_order_and_the_end_comes_last),
        cmocka_unit_test(every_tick_is_complete_on_a_clean_link_and_a_quarter_on_a_poor_one),
        cmocka_unit_test(a_light_client_acknowledges_and_plays_with_an_empty_mirror),
        cmocka_unit_test(only_from_client_events_can_be_sent_and_only_while_playing),
        cmocka_unit_test(a_client_that_leaves_while_connecting_never_joins),
        cmocka_unit_test(no_server_is_a_clear_end),
        cmocka_unit_test(a_recording_can_be_asked_for_before_the_connection),
        cmocka_unit_test(each_failed_allocation_is_an_error_or_an_end_and_leaks_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
