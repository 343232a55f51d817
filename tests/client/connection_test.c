/* A client against a proper server: schemas and versions, notices, messages and recordings. */
#include "server/match.h"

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
    match *m = match_start((tw_server_desc){0}, clean);
    guest *g = match_connect(m, (tw_client_desc){.schema = schema});
    const tw_ending *ending = match_run_until_ended(m, g);
    match_run(m, 2);

    assert_int_equal(ending->reason, TW_REASON_SCHEMA);
    assert_int_equal(m->last_ending.reason, TW_REASON_SCHEMA);
    assert_contains(ending->message, "Health: ours has 'i32 hp");
    assert_contains(m->log.text, "Health: ours has 'i32 hp");
    assert_true(g->connections == 0 && m->joins == 0);
    match_end(m);
    tw_schema_destroy(schema);
}

TEST(server_only_data_locks_no_client_out) {
    tw_schema *schema = edited_schema("component Plan [server_only] { u32 goal }", "");
    match *m = match_start((tw_server_desc){0}, clean);
    guest *g = match_connect(m, (tw_client_desc){.schema = schema});
    match_run_until_playing(m, g);

    /* Its types are numbered differently from the server's. */
    tw_type_id chat = tw_schema_find(schema, "Chat");
    assert_int_not_equal(chat, YARD_CHAT);
    assert_ok(tw_client_send(g->client, chat, &(yard_chat){"hello"}, NULL));
    match_run(m, 2);
    assert_string_equal(m->last_chat, "hello");
    match_end(m);
    tw_schema_destroy(schema);
}

TEST(another_version_of_the_game_is_refused_naming_both) {
    match *m = match_start((tw_server_desc){.game_version = "2.0"}, clean);
    guest *g = match_connect(m, (tw_client_desc){.schema = &yard_schema, .game_version = "2.0b"});
    const tw_ending *ending = match_run_until_ended(m, g);
    assert_int_equal(ending->reason, TW_REASON_VERSION);
    assert_contains(ending->message, "'2.0' of the game, and the client '2.0b'");
    match_join(m, (tw_client_desc){.game_version = "2.0"});
    match_end(m);
}

TEST(a_client_with_no_schema_takes_the_sent_part_of_the_servers) {
    match *m = match_start((tw_server_desc){.game_version = "2.0"}, clean);
    tw_entity body = spawn_body(m->world, 3, 4);
    guest *g = match_connect(m, (tw_client_desc){0});
    assert_null(mirror_of(g));
    assert_null(tw_client_level(g->client, NULL));
    assert_int_equal(tw_client_set_input(g->client, YARD_CONTROLS, NULL), TW_ERR_ARGUMENT);
    match_run_until_playing(m, g);

    const tw_schema *schema = tw_world_schema(mirror_of(g));
    const yard_body *seen = tw_get(mirror_of(g), body, tw_schema_find(schema, "Body"));
    assert_true(seen->at.x == 3 && seen->at.y == 4);
    assert_int_equal(tw_schema_find(schema, "Plan"), 0);
    assert_null(tw_type_field(tw_schema_type(schema, tw_schema_find(schema, "Cargo")), "carrier"));
    match_end(m);
}

TEST(notices_come_in_order_and_the_end_comes_last) {
    match *m = match_start((tw_server_desc){.level = "map", .level_size = 3}, clean);
    guest *g = match_connect(m, (tw_client_desc){.schema = &yard_schema});
    g->stalled = true;
    char kinds[32] = "";
    size_t count = 0;

    for (int tick = 0; tick < SECOND; tick++) {
        if (tw_server_get_stats(m->server).snapshots == 1)
            assert_ok(yard_spark_emit(m->world, (yard_spark){0}, tw_to_everyone()));
        if (tw_server_get_stats(m->server).snapshots == 2) tw_server_close(m->server, NULL);
        match_run(m, 1);
        tw_client_update(g->client, m->now_ns, NULL);
        for (tw_notice notice; tw_client_poll(g->client, &notice) && count < sizeof kinds - 1;) {
            kinds[count++] = "CLTEX"[notice.kind];
            if (notice.kind == TW_NOTICE_LEVEL) assert_memory_equal(notice.level, "map", 3);
        }
    }
    assert_string_equal(kinds, "CLTETX");
    match_end(m);
}

TEST(every_tick_is_complete_on_a_clean_link_and_a_quarter_on_a_poor_one) {
    for (int loss = 0; loss <= 5; loss += 5) {
        tw_conditions link = {.latency_ms = 250, .loss_percent = loss};
        match *m = match_start((tw_server_desc){0}, link);
        spawn_noise(m->world, 400);
        guest *g = match_join(m, (tw_client_desc){0});
        uint64_t random = 1;
        for (int i = 0; i < 3 * SECOND; i++) {
            stir_noise(m->world, &random);
            match_run(m, 1);
        }

        tw_client_stats stats = tw_client_get_stats(g->client);
        assert_true(stats.ticks_applied == g->ticks && stats.ticks_complete == g->complete_ticks);
        assert_true(g->ticks > 2 * SECOND);
        if (loss == 0)
            assert_int_equal(g->complete_ticks, g->ticks);
        else
            assert_in_range(g->complete_ticks, g->ticks / 4, g->ticks - 1);
        match_end(m);
    }
}

TEST(a_light_client_acknowledges_and_plays_with_an_empty_mirror) {
    match *m = match_start((tw_server_desc){0}, (tw_conditions){.latency_ms = 50});
    guest *g = match_join(m, (tw_client_desc){.light = true});
    tw_entity avatar = spawn_avatar(m, g, 0, 0);
    assert_ok(tw_client_set_input(g->client, YARD_CONTROLS, &(yard_controls){.walk = 1}));
    match_run(m, 15 * SECOND);

    assert_int_equal(tw_entity_count(mirror_of(g)), 0);
    assert_true(yard_body_get(m->world, avatar)->at.x > 14 * SECOND);
    assert_true(stats_of(m, g).acknowledged_tick + 10 > tw_world_tick(m->world));
    assert_in_range(tw_client_get_stats(g->client).input_lead, 0, 6);
    match_end(m);
}

TEST(only_from_client_events_can_be_sent_and_only_while_playing) {
    match *m = match_start((tw_server_desc){0}, clean);
    guest *g = match_connect(m, (tw_client_desc){.schema = &yard_schema});
    assert_int_equal(tw_client_send(g->client, YARD_CHAT, NULL, NULL), TW_ERR_CLOSED);
    match_run_until_playing(m, g);

    tw_error err;
    assert_int_equal(tw_client_send(g->client, YARD_KILL, NULL, &err), TW_ERR_ARGUMENT);
    assert_contains(err.message, "Kill");
    assert_int_equal(tw_client_send(g->client, YARD_ALARM, NULL, NULL), TW_ERR_ARGUMENT);
    assert_int_equal(tw_client_set_input(g->client, YARD_BODY, NULL), TW_ERR_ARGUMENT);
    match_end(m);
}

TEST(a_client_that_leaves_while_connecting_never_joins) {
    match *m = match_start((tw_server_desc){0}, (tw_conditions){.latency_ms = 50});
    guest *g = match_connect(m, (tw_client_desc){0});
    tw_client_leave(g->client);
    assert_int_equal(match_run_until_ended(m, g)->reason, TW_REASON_LEFT);
    assert_int_equal(m->joins, 0);
    match_end(m);
}

TEST(no_server_is_a_clear_end) {
    match *m = match_start((tw_server_desc){0}, (tw_conditions){.loss_percent = 100});
    guest *g = match_connect(m, (tw_client_desc){.connect_timeout_ms = 1000});
    assert_int_equal(match_run_until_ended(m, g)->reason, TW_REASON_NO_SERVER);

    tw_client *client;
    assert_int_equal(tw_client_create(&(tw_client_desc){0}, &client, NULL), TW_ERR_ARGUMENT);
    match_end(m);
}

TEST(a_recording_can_be_asked_for_before_the_connection) {
    match *m = match_start((tw_server_desc){.tick_rate = 30}, clean);
    guest *g = match_connect(m, (tw_client_desc){0}), *late = match_connect(m, (tw_client_desc){0});
    char value[] = "dust";
    tw_metadata map = {"map", value};
    tw_recorder_desc desc = {.path = temp_path("early.twr"), .metadata = &map, .metadata_count = 1};
    assert_ok(tw_client_record(g->client, &desc, NULL));
    assert_ok(tw_client_record(late->client, &desc, NULL));
    value[0] = 'm';
    match_run(m, SECOND);

    tw_error err;
    assert_ok(tw_client_stop_recording(g->client, NULL));
    assert_int_equal(tw_client_stop_recording(late->client, &err), TW_ERR_EXISTS);
    assert_contains(err.message, "early.twr");

    tw_replay *replay;
    assert_ok(tw_replay_open(&(tw_replay_desc){.path = desc.path}, &replay, NULL));
    const tw_replay_info *info = tw_replay_get_info(replay);
    assert_true(info->ticks == g->ticks && info->tick_rate == 30);
    assert_string_equal(info->metadata[0].value, "dust");
    tw_replay_close(replay);
    match_end(m);
}

static tw_result attempt_to_play(tw_allocator allocator, void *schema) {
    match *m = match_start((tw_server_desc){.level = "map", .level_size = 3}, clean);
    guest *g = &m->guests[m->guest_count++];
    assert_ok(tw_network_connect(m->network, NULL, &g->transport, NULL));
    tw_client_desc desc = {g->transport, schema, .allocator = allocator};
    tw_result result = tw_client_create(&desc, &g->client, NULL);

    if (result == TW_OK) {
        spawn_body(m->world, 1, 1);
        match_run(m, 8);
        tw_client_set_input(g->client, YARD_CONTROLS, NULL);
        tw_client_send(g->client, YARD_CHAT, NULL, NULL);
        assert_ok(yard_kill_emit(m->world, (yard_kill){0}, tw_to_everyone()));
        match_run(m, 8);
        if (g->endings) result = TW_ERR_MEMORY;
        if (g->endings) assert_int_equal(tw_client_ending(g->client)->reason, TW_REASON_MEMORY);
        if (!g->endings) assert_true(g->heard_count == 1 && tw_entity_count(mirror_of(g)) == 1);
    }
    match_end(m);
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
