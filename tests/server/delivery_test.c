/* Exactly-once delivery at its limits. delivery/simulation_test.c has the general case. */
#include "fixture.h"

#include <tickwire/replay.h>

static const tw_conditions DEAD = {.loss_percent = 100};

static void emit_kill(server_fixture *f, uint16_t number, tw_audience to) {
    assert_ok(yard_kill_emit(f->world, (yard_kill){.number = number}, to));
}

static tw_result chat(const test_client *c, size_t length) {
    yard_chat line = {{0}};
    memset(line.text, 'x', length);
    return tw_client_send(c->client, YARD_CHAT, &line, NULL);
}

static test_client *come_back(server_fixture *f, test_client *old, tw_ticket ticket) {
    old->stalled = true;
    return fixture_connect(f, (tw_client_desc){.schema = &yard_schema, .ticket = ticket});
}

TEST(a_return_brings_what_its_ticket_holds_or_the_player_has_left) {
    enum { LENGTH = 100 };
    for (uint32_t count = 60; count <= 120; count += 60) {
        server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){0});
        test_client *old = fixture_join(f, (tw_client_desc){0});
        client_set_link(old, DEAD);
        for (uint32_t i = 0; i < count; i++) assert_ok(chat(old, LENGTH));
        fixture_run(f, SECOND);

        test_client *back = come_back(f, old, tw_client_ticket(old->client));
        fixture_run(f, 3 * SECOND);
        bool fits = count * LENGTH < sizeof(tw_ticket);
        assert_int_equal(tw_client_ending(back->client)->reason,
                         fits ? TW_REASON_NONE : TW_REASON_BACKLOG);
        assert_int_equal(f->chats, fits ? count : 0);
        assert_int_equal(f->leaves, !fits);

        /* As a new player it brings nothing of the old one's. */
        test_client *last = come_back(f, back, tw_client_ticket(back->client));
        fixture_run(f, 3 * SECOND);
        assert_int_equal(player_of(last) == player_of(old), fits);
        assert_ok(chat(last, 1));
        fixture_run(f, SECOND);
        assert_int_equal(f->chats, (fits ? count : 0) + 1);
        fixture_destroy(f);
    }
}

TEST(messages_that_arrived_but_were_not_acknowledged_need_no_room_in_the_ticket) {
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){0});
    test_client *old = fixture_join(f, (tw_client_desc){0});
    assert_ok(tw_transport_set_conditions(old->transport, NULL, &DEAD, NULL));
    for (uint32_t i = 0; i < 200; i++) assert_ok(chat(old, 100));
    fixture_run(f, SECOND);

    test_client *back = come_back(f, old, tw_client_ticket(old->client));
    fixture_run(f, 5 * SECOND);
    assert_true(player_of(back) == player_of(old) && !back->endings && f->chats == 200);
    fixture_destroy(f);
}

TEST(a_stale_ticket_or_its_secret_alone_loses_nothing) {
    for (int secret_alone = 0; secret_alone < 2; secret_alone++) {
        server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){0});
        test_client *old = fixture_join(f, (tw_client_desc){0});
        assert_ok(chat(old, 1));
        tw_ticket ticket = tw_client_ticket(old->client);
        if (secret_alone) memset(ticket.state, 0x11, sizeof ticket.state);

        for (int i = 0; i < 5; i++) assert_ok(chat(old, 1));
        emit_kill(f, 1, tw_to_everyone());
        fixture_run(f, SECOND);
        client_set_link(old, DEAD);
        emit_kill(f, 2, tw_to_everyone());
        fixture_run(f, 2 * SECOND);

        test_client *back = come_back(f, old, ticket);
        fixture_run_until_playing(f, back);
        assert_ok(chat(back, 1));
        fixture_run(f, SECOND);
        assert_true(back->event_count == 1 && back->events[0].number == 2);
        assert_int_equal(f->chats, 7);
        fixture_destroy(f);
    }
}

TEST(a_player_whose_events_pile_up_while_it_loads_or_is_away_has_left) {
    for (int away = 0; away < 2; away++) {
        tw_server_desc desc = {.limits = {.max_queued_bytes = 5000, .idle_timeout_ms = 1000}};
        server_fixture *f = fixture_start(desc, (tw_conditions){0});
        test_client *other = fixture_join(f, (tw_client_desc){0});
        test_client *c = fixture_connect(f, (tw_client_desc){.wait_for_ready = !away});
        fixture_run(f, SECOND);
        if (away) client_set_link(c, DEAD);
        fixture_run(f, 2 * SECOND);
        assert_int_equal(stats_of(f, c).state, away ? TW_PLAYER_AWAY : TW_PLAYER_LOADING);

        for (int tick = 0; tick < 300; tick++) {
            assert_true(tick > 100 || tw_server_player_count(f->server) == 2);
            emit_kill(f, 1, tw_to_everyone());
            fixture_run(f, 1);
        }
        fixture_run(f, 2);
        assert_int_equal(tw_server_player_count(f->server), 1);
        assert_int_equal(other->event_count, 300);
        if (!away) assert_int_equal(tw_client_ending(c->client)->reason, TW_REASON_BACKLOG);
        fixture_destroy(f);
    }
}

TEST(last_words_do_not_wait_for_a_long_level) {
    enum { SIZE = 32 << 20 };
    void *level = calloc(1, SIZE);
    server_fixture *f =
        fixture_start((tw_server_desc){.level = level, .level_size = SIZE}, (tw_conditions){0});
    free(level);
    test_client *c = fixture_connect(f, (tw_client_desc){.schema = &yard_schema});
    fixture_run(f, SECOND / 2);
    emit_kill(f, 1, tw_to_player(player_of(c)));
    fixture_run(f, 1);
    emit_kill(f, 2, tw_to_player(player_of(c) + 1));
    emit_kill(f, 3, tw_to_everyone());
    assert_ok(tw_server_kick(f->server, player_of(c), NULL, NULL));

    fixture_run(f, SECOND / 2);
    assert_int_equal(tw_client_ending(c->client)->reason, TW_REASON_KICKED);
    assert_true(c->levels == 0 && c->event_count == 2 && c->events[1].number == 3);
    fixture_destroy(f);
}

TEST(a_client_that_leaves_is_heard_out_though_it_acknowledges_no_snapshot) {
    enum { COUNT = 150 };
    server_fixture *f =
        fixture_start((tw_server_desc){.limits.idle_timeout_ms = 1000}, (tw_conditions){0});
    test_client *c = fixture_join(f, (tw_client_desc){0});
    const tw_conditions narrow = {.bytes_per_second = 4000, .queue_ms = 10000};
    assert_ok(tw_transport_set_conditions(c->transport, &narrow, NULL, NULL));
    for (uint32_t i = 0; i < COUNT; i++) assert_ok(chat(c, 100));
    tw_client_leave(c->client);

    assert_int_equal(fixture_run_until_ended(f, c)->reason, TW_REASON_LEFT);
    fixture_run(f, 2);
    assert_int_equal(f->chats, COUNT);
    assert_int_equal(f->last_ending.reason, TW_REASON_LEFT);
    fixture_destroy(f);
}

TEST(messages_that_a_long_level_held_up_are_no_flood) {
    enum { SIZE = 12 << 20, EACH_TICK = 10 };
    void *level = calloc(1, SIZE);
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){0});
    test_client *c = fixture_join(f, (tw_client_desc){0});
    assert_ok(tw_server_set_world(f->server, f->world, level, SIZE, NULL));
    free(level);

    uint32_t sent = 0;
    for (; c->levels == 1; fixture_run(f, 1))
        for (int i = 0; i < EACH_TICK; i++) sent += chat(c, 1) == TW_OK;
    assert_true(sent > 5000 && f->chats == 0);
    for (int seconds = 0; seconds < 60 && f->chats < sent; seconds++) fixture_run(f, SECOND);
    assert_true(f->chats == sent && !c->endings);
    fixture_destroy(f);
}

TEST(a_message_that_no_tick_has_seen_waits_for_its_sender_to_join_the_next_world) {
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){.latency_ms = 60});
    test_client *c = fixture_join(f, (tw_client_desc){0});
    assert_ok(chat(c, 1));
    while (tw_server_get_stats(f->server).messages_received == 0) {
        client_update(c, f->now_ns += TICK_NS);
        tw_server_pump(f->server, f->now_ns);
    }
    assert_ok(tw_server_set_world(f->server, f->world, NULL, 0, NULL));
    for (int tick = 0; tick < SECOND; tick++) {
        fixture_run(f, 1);
        assert_int_equal(f->chats, f->joins - 1);
    }
    assert_int_equal(f->chats, 1);
    fixture_destroy(f);
}

TEST(a_client_refuses_to_hold_more_than_a_mebibyte_and_plays_on) {
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){0});
    test_client *c = fixture_join(f, (tw_client_desc){0});
    uint32_t sent = 0;
    while (chat(c, 200) == TW_OK) sent++;
    assert_int_equal(chat(c, 200), TW_ERR_LIMIT);
    assert_in_range(sent, 4000, (1 << 20) / 200);

    fixture_run(f, 12 * SECOND);
    assert_true(f->chats == sent && !c->endings);
    assert_ok(chat(c, 200));
    fixture_destroy(f);
}

static uint32_t events_recorded(const char *path) {
    tw_replay *replay;
    uint32_t count = 0;
    assert_ok(
        tw_replay_open(&(tw_replay_desc){.path = path, .schema = &yard_schema}, &replay, NULL));
    while (tw_replay_step(replay, NULL) == TW_OK) count += tw_replay_current(replay)->event_count;
    tw_replay_close(replay);
    return count;
}

TEST(events_around_a_change_of_world_are_recorded_once_at_both_ends) {
    const char *at_server = temp_path("server.twr"), *at_client = temp_path("client.twr");
    server_fixture *f = fixture_start((tw_server_desc){0}, (tw_conditions){.latency_ms = 100});
    test_client *c = fixture_join(f, (tw_client_desc){0});
    assert_ok(tw_server_record(f->server, &(tw_recorder_desc){.path = at_server}, NULL));
    assert_ok(tw_client_record(c->client, &(tw_recorder_desc){.path = at_client}, NULL));
    fixture_run(f, 10);

    for (uint16_t round = 0; round < 3; round++) {
        tw_world *old = f->world;
        emit_kill(f, round, tw_to_everyone());
        assert_ok(tw_server_set_world(f->server, f->world = new_world(), NULL, 0, NULL));
        tw_world_destroy(old);
        emit_kill(f, round, tw_to_everyone());
        fixture_run(f, 2);
    }
    fixture_run(f, SECOND);
    assert_ok(tw_server_stop_recording(f->server, NULL));
    assert_ok(tw_client_stop_recording(c->client, NULL));
    assert_int_equal(c->event_count, 6);
    assert_int_equal(events_recorded(at_server), 6);
    assert_int_equal(events_recorded(at_client), 6);
    fixture_destroy(f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_return_brings_what_its_ticket_holds_or_the_player_has_left),
        cmocka_unit_test(
            messages_that_arrived_but_were_not_acknowledged_need_no_room_in_the_ticket),
        cmocka_unit_test(a_stale_ticket_or_its_secret_alone_loses_nothing),
        cmocka_unit_test(a_player_whose_events_pile_up_while_it_loads_or_is_away_has_left),
        cmocka_unit_test(last_words_do_not_wait_for_a_long_level),
        cmocka_unit_test(a_client_that_leaves_is_heard_out_though_it_acknowledges_no_snapshot),
        cmocka_unit_test(messages_that_a_long_level_held_up_are_no_flood),
        cmocka_unit_test(
            a_message_that_no_tick_has_seen_waits_for_its_sender_to_join_the_next_world),
        cmocka_unit_test(a_client_refuses_to_hold_more_than_a_mebibyte_and_plays_on),
        cmocka_unit_test(events_around_a_change_of_world_are_recorded_once_at_both_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
