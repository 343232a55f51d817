/* Events from the server, and messages to it. */
#include "rogue.h"

static const tw_conditions clean = {0};
static const tw_conditions rough = {
    .latency_ms = 120, .jitter_ms = 40, .loss_percent = 20, .duplicate_percent = 10};

static void emit_kill(match *m, uint16_t number, tw_entity victim, tw_audience to) {
    assert_ok(yard_kill_emit(m->world, (yard_kill){victim, number}, to));
}

TEST(reliable_events_arrive_once_in_order_with_their_tick) {
    match *m = match_start((tw_server_desc){.send_rate = 20}, rough);
    guest *g = match_join(m, (tw_client_desc){0});
    tw_tick first_tick = tw_world_tick(m->world) + 1;
    for (uint16_t i = 0; i < 400; i++) {
        emit_kill(m, i, 0, i % 3 ? tw_to_everyone() : tw_to_player(player_of(g)));
        if (i % 2) match_run(m, 1);
    }
    match_run(m, 5 * SECOND);

    assert_int_equal(g->heard_count, 400);
    for (uint32_t i = 0; i < 400; i++) {
        assert_int_equal(g->heard[i].number, i);
        assert_int_equal(g->heard[i].tick, first_tick + i / 2);
    }
    assert_int_equal(tw_server_get_stats(m->server).events_sent, 400);
    match_end(m);
}

TEST(unreliable_events_may_be_lost_but_never_repeat) {
    match *m = match_start((tw_server_desc){0}, rough);
    guest *g = match_join(m, (tw_client_desc){0});
    for (uint16_t i = 0; i < 400; i++) {
        assert_ok(yard_spark_emit(m->world, (yard_spark){i}, tw_to_everyone()));
        match_run(m, 1);
    }
    match_run(m, SECOND);

    bool heard[400] = {false};
    assert_in_range(g->heard_count, 280, 360);
    for (uint32_t i = 0; i < g->heard_count; i++) {
        assert_false(heard[g->heard[i].number]);
        heard[g->heard[i].number] = true;
    }
    match_end(m);
}

TEST(a_storm_of_unreliable_events_is_cut_short) {
    match *m = match_start((tw_server_desc){0}, clean);
    guest *g = match_join(m, (tw_client_desc){0});
    for (uint16_t i = 0; i < 5000; i++)
        assert_ok(yard_spark_emit(m->world, (yard_spark){i}, tw_to_everyone()));
    emit_kill(m, 1, 0, tw_to_everyone());
    match_run(m, 1);
    assert_in_range(g->heard_count, 1500, 1600); /* four datagrams, at three bytes each */
    assert_int_equal(g->endings, 0);
    match_end(m);
}

TEST(each_event_reaches_its_audience_and_nobody_else) {
    match *m = match_start((tw_server_desc){.interest.radius = 100}, clean);
    guest *west = match_join(m, (tw_client_desc){0}), *east = match_join(m, (tw_client_desc){0});
    tw_entity in_west = spawn_avatar(m, west, 0, 0), in_east = spawn_avatar(m, east, 900, 0);
    tw_entity rocket = spawn_body(m->world, 1, 1);
    match_run(m, 1);

    emit_kill(m, 1, 0, tw_to_viewers(in_west, rocket));
    emit_kill(m, 2, 0, tw_to_viewers(in_east, in_west));
    emit_kill(m, 3, 0, tw_to_player(player_of(east)));
    emit_kill(m, 4, 0, tw_to_systems());
    emit_kill(m, 5, 0, tw_to_player(99));
    emit_kill(m, 6, 0, tw_to_viewers(rocket, 0));
    emit_kill(m, 7, 0, tw_to_viewers(spawn_body(m->world, 901, 0), 0));
    assert_ok(yard_alarm_emit(m->world, (yard_alarm){1}, tw_to_everyone()));
    assert_ok(tw_entity_destroy(m->world, rocket));
    match_run(m, 2);

    assert_int_equal(west->heard_count, 3);
    assert_true(west->heard[0].number == 1 && west->heard[1].number == 2);
    assert_int_equal(west->heard[2].number, 6);
    assert_int_equal(east->heard_count, 3);
    assert_true(east->heard[0].number == 2 && east->heard[1].number == 3);
    assert_int_equal(east->heard[2].number, 7);
    match_end(m);
}

TEST(an_event_that_names_a_stranger_never_names_another_entity) {
    match *m = match_start((tw_server_desc){.interest.radius = 100, .send_rate = 2}, clean);
    guest *g = match_join(m, (tw_client_desc){0});
    spawn_avatar(m, g, 0, 0);
    tw_entity hidden = spawn_body(m->world, 900, 900), dead = spawn_body(m->world, 1, 1);
    assert_ok(tw_entity_destroy(m->world, dead));
    tw_entity heir = spawn_body(m->world, 2, 2);
    assert_int_equal(tw_entity_index(heir), tw_entity_index(dead));
    while (!guest_has(g, heir)) match_run(m, 1);

    tw_entity coming = spawn_body(m->world, 3, 3);
    const tw_entity named[] = {hidden, dead, coming};
    for (size_t i = 0; i < 3; i++) emit_kill(m, 0, named[i], tw_to_everyone());
    match_run(m, 1);
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(g->heard[i].victim, named[i]);
        assert_null(yard_body_get(mirror_of(g), g->heard[i].victim));
    }

    match_run(m, SECOND);
    assert_true(guest_has(g, coming) && !guest_has(g, dead) && !guest_has(g, hidden));
    match_end(m);
}

TEST(messages_reach_the_systems_with_their_sender) {
    match *m = match_start((tw_server_desc){0}, rough);
    match_join(m, (tw_client_desc){0});
    guest *g = match_join(m, (tw_client_desc){0});
    for (int i = 0; i < 100; i++) {
        yard_chat chat = {{0}};
        snprintf(chat.text, sizeof chat.text, "line %d", i);
        assert_ok(tw_client_send(g->client, YARD_CHAT, &chat, NULL));
        assert_ok(tw_client_send(g->client, YARD_WAVE, NULL, NULL));
        match_run(m, 1);
    }
    match_run(m, 3 * SECOND);

    assert_int_equal(m->chats, 100);
    assert_in_range(m->waves, 65, 95);
    assert_string_equal(m->last_chat, "line 99");
    assert_int_equal(m->last_sender, player_of(g));
    assert_int_equal(m->guests[0].heard_count, 0);
    match_end(m);
}

static void write_event(rogue *r, tw_type_id type) {
    const tw_part *part = tw_layout_part(r->layout, type);
    tw_wire_event_write(&r->codec, &r->buffer, &(tw_wire_event){part, part->type->defaults, 0},
                        NULL);
}

TEST(a_client_may_send_only_its_own_events_in_range_and_one_at_a_time) {
    enum { SERVERS_EVENT, INPUT_AS_EVENT, OUT_OF_RANGE, TWO_AT_ONCE, SERVERS_MESSAGE, OFFENCES };
    const tw_type_id types[OFFENCES] = {YARD_KILL, YARD_CONTROLS, YARD_WAVE, YARD_WAVE, YARD_WAVE};
    match *m = match_start((tw_server_desc){0}, clean);
    for (int offence = 0; offence < OFFENCES; offence++) {
        rogue *r = rogue_join(m);
        tw_batch_head_write(&r->buffer, (tw_batch_head){0});
        write_event(r, types[offence]);
        if (offence == OUT_OF_RANGE) r->buffer.data[r->buffer.size - 1] = 3;
        if (offence == TWO_AT_ONCE) write_event(r, YARD_WAVE);
        rogue_send_message(r, offence == SERVERS_MESSAGE ? TW_MESSAGE_LEVEL : TW_MESSAGE_EVENTS);
        rogue_run(r, m, 5);
        assert_int_equal(r->ending.reason, TW_REASON_PROTOCOL);
        rogue_destroy(r);
    }
    assert_int_equal(m->last_sender, 0);
    match_end(m);
}

TEST(a_client_cannot_pile_up_messages_while_no_ticks_run) {
    match *m = match_start((tw_server_desc){0}, clean);
    guest *g = match_join(m, (tw_client_desc){0});
    for (int i = 0; i < 20 * SECOND && !g->endings; i++) {
        for (int k = 0; k < 10; k++) tw_client_send(g->client, YARD_WAVE, NULL, NULL);
        guest_update(g, m->now_ns += TICK_NS);
        tw_server_pump(m->server, m->now_ns);
    }
    assert_int_equal(tw_client_ending(g->client)->reason, TW_REASON_FLOOD);
    assert_int_equal(tw_server_get_stats(m->server).messages_received, 4096);
    match_end(m);
}

TEST(a_server_with_no_schedule_sends_the_world_as_it_is) {
    match *m = match_start((tw_server_desc){0}, clean);
    tw_server_destroy(m->server);
    assert_ok(tw_server_create(&(tw_server_desc){.world = m->world}, &m->server, NULL));
    assert_ok(tw_server_listen(m->server, m->listener, NULL));
    spawn_body(m->world, 1, 2);
    guest *g = match_join(m, (tw_client_desc){0});
    assert_int_equal(tw_world_tick(mirror_of(g)), 0);
    assert_true(mirror_is_right(m, g));

    tw_world_set_tick(m->world, 5000);
    tw_event old = {.type = YARD_KILL, .tick = 4990, .audience = tw_to_everyone()};
    assert_ok(tw_event_post(m->world, &old));
    match_run(m, 5);
    assert_int_equal(tw_world_tick(mirror_of(g)), 5000);
    assert_int_equal(stats_of(m, g).acknowledged_tick, 5000);
    assert_true(g->ticks == 2 && g->heard_count == 1 && g->heard[0].tick == 4990);

    tw_error err;
    tw_world_set_tick(m->world, 10);
    assert_int_equal(tw_server_tick(m->server, m->now_ns, &err), TW_ERR_ARGUMENT);
    assert_contains(err.message, "from tick 5000 to 10");
    match_end(m);
}

TEST(a_caller_that_runs_the_schedule_itself_has_each_event_sent_once) {
    match *m = match_start((tw_server_desc){0}, clean);
    guest *g = match_join(m, (tw_client_desc){0});
    assert_ok(tw_client_set_input(g->client, YARD_CONTROLS, &(yard_controls){.jump = true}));
    for (uint16_t i = 0; i < 30; i++) {
        assert_ok(tw_server_begin_tick(m->server, m->now_ns += TICK_NS, NULL));
        assert_ok(tw_schedule_run(m->schedule, m->world, &(tw_run_desc){.game = m}, NULL));
        if (i < 10) emit_kill(m, i, 0, tw_to_everyone());
        assert_ok(tw_server_end_tick(m->server, NULL));
        assert_ok(tw_server_end_tick(m->server, NULL));
        guest_update(g, m->now_ns);
    }
    assert_int_equal(g->heard_count, 10);
    assert_int_equal(m->jumps, 1);
    match_end(m);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reliable_events_arrive_once_in_order_with_their_tick),
        cmocka_unit_test(unreliable_events_may_be_lost_but_never_repeat),
        cmocka_unit_test(a_storm_of_unreliable_events_is_cut_short),
        cmocka_unit_test(each_event_reaches_its_audience_and_nobody_else),
        cmocka_unit_test(an_event_that_names_a_stranger_never_names_another_entity),
        cmocka_unit_test(messages_reach_the_systems_with_their_sender),
        cmocka_unit_test(a_client_may_send_only_its_own_events_in_range_and_one_at_a_time),
        cmocka_unit_test(a_client_cannot_pile_up_messages_while_no_ticks_run),
        cmocka_unit_test(a_server_with_no_schedule_sends_the_world_as_it_is),
        cmocka_unit_test(a_caller_that_runs_the_schedule_itself_has_each_event_sent_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
