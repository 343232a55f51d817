/* Events from the server, and messages to it. */
#include "raw_peer.h"

static const tw_conditions clean = {0};
static const tw_conditions rough = {
    .latency_ms = 120, .jitter_ms = 40, .loss_percent = 20, .duplicate_percent = 10};

static void emit_kill(server_fixture *f, uint16_t number, tw_entity victim, tw_audience to) {
    assert_ok(yard_kill_emit(f->world, (yard_kill){victim, number}, to));
}

TEST(reliable_events_arrive_once_in_order_with_their_tick) {
    server_fixture *f = fixture_start((tw_server_desc){.send_rate = 20}, rough);
    test_client *c = fixture_join(f, (tw_client_desc){0});
    tw_tick first_tick = tw_world_tick(f->world) + 1;
    for (uint16_t i = 0; i < 400; i++) {
        emit_kill(f, i, 0, i % 3 ? tw_to_everyone() : tw_to_player(player_of(c)));
        if (i % 2) fixture_run(f, 1);
    }
    fixture_run(f, 5 * SECOND);

    assert_int_equal(c->event_count, 400);
    for (uint32_t i = 0; i < 400; i++) {
        assert_int_equal(c->events[i].number, i);
        assert_int_equal(c->events[i].tick, first_tick + i / 2);
    }
    assert_int_equal(tw_server_get_stats(f->server).events_sent, 400);
    fixture_destroy(f);
}

TEST(unreliable_events_may_be_lost_but_never_repeat) {
    server_fixture *f = fixture_start((tw_server_desc){0}, rough);
    test_client *c = fixture_join(f, (tw_client_desc){0});
    for (uint16_t i = 0; i < 400; i++) {
        assert_ok(yard_spark_emit(f->world, (yard_spark){(uint16_t)i}, tw_to_everyone()));
        fixture_run(f, 1);
    }
    fixture_run(f, SECOND);

    bool events[400] = {false};
    assert_in_range(c->event_count, 280, 360);
    for (uint32_t i = 0; i < c->event_count; i++) {
        assert_false(events[c->events[i].number]);
        events[c->events[i].number] = true;
    }
    fixture_destroy(f);
}

TEST(a_storm_of_unreliable_events_is_cut_short_and_counted) {
    enum { SPARKS = 20000 };
    server_fixture *f = fixture_start((tw_server_desc){0}, clean);
    test_client *c = fixture_join(f, (tw_client_desc){0});
    for (int i = 0; i < SPARKS; i++)
        assert_ok(yard_spark_emit(f->world, (yard_spark){(uint16_t)i}, tw_to_everyone()));
    emit_kill(f, 1, 0, tw_to_everyone());
    fixture_run(f, 1);
    assert_in_range(c->event_count, 12000, 12500); /* 32 datagrams, at three bytes each */
    assert_int_equal(stats_of(f, c).events_dropped, SPARKS + 1 - c->event_count);
    fixture_run(f, SECOND);
    assert_contains(f->log.text, "unreliable events do not fit");
    assert_int_equal(c->endings, 0);
    fixture_destroy(f);
}

TEST(each_event_reaches_its_audience_and_nobody_else) {
    server_fixture *f = fixture_start((tw_server_desc){.interest.radius = 100}, clean);
    test_client *west = fixture_join(f, (tw_client_desc){0}),
                *east = fixture_join(f, (tw_client_desc){0});
    tw_entity in_west = spawn_avatar(f, west, 0, 0), in_east = spawn_avatar(f, east, 900, 0);
    tw_entity rocket = spawn_body(f->world, 1, 1);
    fixture_run(f, 1);

    emit_kill(f, 1, 0, tw_to_viewers(in_west, rocket));
    emit_kill(f, 2, 0, tw_to_viewers(in_east, in_west));
    emit_kill(f, 3, 0, tw_to_player(player_of(east)));
    emit_kill(f, 4, 0, tw_to_systems());
    emit_kill(f, 5, 0, tw_to_player(99));
    emit_kill(f, 6, 0, tw_to_viewers(rocket, 0));
    emit_kill(f, 7, 0, tw_to_viewers(spawn_body(f->world, 901, 0), 0));
    assert_ok(yard_alarm_emit(f->world, (yard_alarm){1}, tw_to_everyone()));
    assert_ok(tw_entity_destroy(f->world, rocket));
    fixture_run(f, 2);

    assert_int_equal(west->event_count, 3);
    assert_true(west->events[0].number == 1 && west->events[1].number == 2);
    assert_int_equal(west->events[2].number, 6);
    assert_int_equal(east->event_count, 3);
    assert_true(east->events[0].number == 2 && east->events[1].number == 3);
    assert_int_equal(east->events[2].number, 7);
    fixture_destroy(f);
}

TEST(the_viewers_of_a_dependent_get_its_last_event_before_a_change_of_world) {
    server_fixture *f = fixture_start((tw_server_desc){0}, clean);
    test_client *c = fixture_join(f, (tw_client_desc){0});
    tw_entity child = tw_entity_create(f->world);
    assert_ok(tw_entity_set_parent(f->world, child, spawn_body(f->world, 0, 0)));
    fixture_run(f, 3);

    emit_kill(f, 1, 0, tw_to_viewers(child, 0));
    tw_world *old = f->world;
    assert_ok(tw_server_set_world(f->server, f->world = new_world(), NULL, 0, NULL));
    tw_world_destroy(old);
    fixture_run(f, SECOND);
    assert_int_equal(c->event_count, 1);
    fixture_destroy(f);
}

TEST(an_event_that_names_a_stranger_never_names_another_entity) {
    server_fixture *f = fixture_start((tw_server_desc){.interest.radius = 100}, clean);
    test_client *c = fixture_join(f, (tw_client_desc){0});
    spawn_avatar(f, c, 0, 0);
    tw_entity hidden = spawn_body(f->world, 900, 900), dead = spawn_body(f->world, 1, 1);
    assert_ok(tw_entity_destroy(f->world, dead));
    tw_entity heir = spawn_body(f->world, 2, 2);
    assert_int_equal(tw_entity_index(heir), tw_entity_index(dead));
    while (!client_has(c, heir)) fixture_run(f, 1);

    tw_entity coming = spawn_body(f->world, 800, 3);
    const tw_entity named[] = {hidden, dead, coming};
    for (size_t i = 0; i < 3; i++) emit_kill(f, 0, named[i], tw_to_everyone());
    fixture_run(f, 1);
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(c->events[i].victim, named[i]);
        assert_null(yard_body_get(mirror_of(c), c->events[i].victim));
    }

    move_body(f->world, coming, 3, 3);
    fixture_run(f, SECOND);
    assert_true(client_has(c, coming) && !client_has(c, dead) && !client_has(c, hidden));
    fixture_destroy(f);
}

TEST(messages_reach_the_systems_with_their_sender) {
    server_fixture *f = fixture_start((tw_server_desc){0}, rough);
    fixture_join(f, (tw_client_desc){0});
    test_client *c = fixture_join(f, (tw_client_desc){0});
    for (int i = 0; i < 100; i++) {
        yard_chat chat = {{0}};
        snprintf(chat.text, sizeof chat.text, "line %d", i);
        assert_ok(tw_client_send(c->client, YARD_CHAT, &chat, NULL));
        assert_ok(tw_client_send(c->client, YARD_WAVE, NULL, NULL));
        fixture_run(f, 1);
    }
    fixture_run(f, 3 * SECOND);

    assert_int_equal(f->chats, 100);
    assert_in_range(f->waves, 65, 95);
    assert_string_equal(f->last_chat, "line 99");
    assert_int_equal(f->last_sender, player_of(c));
    assert_int_equal(f->clients[0].event_count, 0);
    fixture_destroy(f);
}

static void write_event(raw_peer *r, tw_type_id type) {
    const tw_part *part = tw_layout_part(r->layout, type);
    tw_wire_event_write(&r->codec, &r->buffer,
                        &(tw_wire_event){part, .value = part->type->defaults}, NULL);
}

TEST(a_client_may_send_only_its_own_events_in_range_and_one_at_a_time) {
    enum { SERVERS_EVENT, INPUT_AS_EVENT, OUT_OF_RANGE, TWO_AT_ONCE, SERVERS_MESSAGE, FAULTS };
    const tw_type_id types[FAULTS] = {YARD_KILL, YARD_CONTROLS, YARD_WAVE, YARD_WAVE, YARD_WAVE};
    server_fixture *f = fixture_start((tw_server_desc){0}, clean);
    for (int fault = 0; fault < FAULTS; fault++) {
        raw_peer *r = raw_peer_join(f);
        tw_batch_head_write(&r->buffer, (tw_batch_head){0});
        write_event(r, types[fault]);
        if (fault == OUT_OF_RANGE) r->buffer.data[r->buffer.size - 1] = 3;
        if (fault == TWO_AT_ONCE) write_event(r, YARD_WAVE);
        raw_peer_send_message(r, fault == SERVERS_MESSAGE ? TW_MESSAGE_LEVEL : TW_MESSAGE_EVENTS);
        raw_peer_run(r, f, 5);
        assert_int_equal(r->ending.reason, TW_REASON_PROTOCOL);
        raw_peer_destroy(r);
    }
    assert_int_equal(f->last_sender, 0);
    fixture_destroy(f);
}

TEST(a_client_cannot_pile_up_messages_while_no_ticks_run) {
    server_fixture *f = fixture_start((tw_server_desc){0}, clean);
    test_client *c = fixture_join(f, (tw_client_desc){0});
    for (int i = 0; i < 20 * SECOND && !c->endings; i++) {
        for (int k = 0; k < 10; k++) tw_client_send(c->client, YARD_WAVE, NULL, NULL);
        client_update(c, f->now_ns += TICK_NS);
        tw_server_pump(f->server, f->now_ns);
    }
    assert_int_equal(tw_client_ending(c->client)->reason, TW_REASON_FLOOD);
    assert_int_equal(tw_server_get_stats(f->server).messages_received, 4096);
    fixture_destroy(f);
}

TEST(a_server_with_no_schedule_sends_the_world_as_it_is) {
    server_fixture *f = fixture_start((tw_server_desc){0}, clean);
    tw_server_destroy(f->server);
    assert_ok(tw_server_create(&(tw_server_desc){.world = f->world}, &f->server, NULL));
    assert_ok(tw_server_listen(f->server, f->listener, NULL));
    spawn_body(f->world, 1, 2);
    test_client *c = fixture_join(f, (tw_client_desc){0});
    assert_int_equal(tw_world_tick(mirror_of(c)), 0);
    assert_true(mirror_is_right(f, c));

    tw_world_set_tick(f->world, 5000);
    tw_event old = {.type = YARD_KILL, .tick = 4990, .audience = tw_to_everyone()};
    assert_ok(tw_event_post(f->world, &old));
    fixture_run(f, 5);
    assert_int_equal(tw_world_tick(mirror_of(c)), 5000);
    assert_int_equal(stats_of(f, c).acknowledged_tick, 5000);
    assert_true(c->ticks == 2 && c->event_count == 1 && c->events[0].tick == 4990);

    tw_error err;
    tw_world_set_tick(f->world, 10);
    assert_int_equal(tw_server_tick(f->server, f->now_ns, &err), TW_ERR_ARGUMENT);
    assert_contains(err.message, "from tick 5000 to 10");
    fixture_destroy(f);
}

TEST(a_caller_that_runs_the_schedule_itself_has_each_event_sent_once) {
    server_fixture *f = fixture_start((tw_server_desc){0}, clean);
    test_client *c = fixture_join(f, (tw_client_desc){0});
    assert_ok(tw_client_set_input(c->client, YARD_CONTROLS, &(yard_controls){.jump = true}));
    for (uint16_t i = 0; i < 30; i++) {
        assert_ok(tw_server_begin_tick(f->server, f->now_ns += TICK_NS, NULL));
        assert_ok(tw_schedule_run(f->schedule, f->world, &(tw_run_desc){.game = f}, NULL));
        if (i < 10) emit_kill(f, i, 0, tw_to_everyone());
        assert_ok(tw_server_end_tick(f->server, NULL));
        assert_ok(tw_server_end_tick(f->server, NULL));
        client_update(c, f->now_ns);
    }
    assert_int_equal(c->event_count, 10);
    assert_int_equal(f->jumps, 1);
    fixture_destroy(f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reliable_events_arrive_once_in_order_with_their_tick),
        cmocka_unit_test(unreliable_events_may_be_lost_but_never_repeat),
        cmocka_unit_test(a_storm_of_unreliable_events_is_cut_short_and_counted),
        cmocka_unit_test(each_event_reaches_its_audience_and_nobody_else),
        cmocka_unit_test(the_viewers_of_a_dependent_get_its_last_event_before_a_change_of_world),
        cmocka_unit_test(an_event_that_names_a_stranger_never_names_another_entity),
        cmocka_unit_test(messages_reach_the_systems_with_their_sender),
        cmocka_unit_test(a_client_may_send_only_its_own_events_in_range_and_one_at_a_time),
        cmocka_unit_test(a_client_cannot_pile_up_messages_while_no_ticks_run),
        cmocka_unit_test(a_server_with_no_schedule_sends_the_world_as_it_is),
        cmocka_unit_test(a_caller_that_runs_the_schedule_itself_has_each_event_sent_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
