/* What the server makes of inputs that come early, late, twice or not at all. The client is a
 * raw peer, so that each test says exactly what arrives when. */
#include "raw_peer.h"

typedef struct duel {
    server_fixture *f;
    raw_peer *r;
    tw_player player;
    tw_entity body;
} duel;

static duel start(void) {
    duel d = {.f = fixture_start((tw_server_desc){0}, (tw_conditions){0})};
    d.r = raw_peer_join(d.f);
    d.player = tw_server_player_at(d.f->server, 0);
    d.body = spawn_body(d.f->world, 1000, 0);
    assert_ok(tw_entity_set_owner(d.f->world, d.body, d.player));
    raw_peer_run(d.r, d.f, 100);
    return d;
}

static void finish(duel *d) {
    raw_peer_destroy(d->r);
    fixture_destroy(d->f);
}

static int walked(const duel *d) {
    return (int)yard_body_get(d->f->world, d->body)->at.x - 1000;
}

enum { WALK_LANE = TW_INPUT_DELAY_LANES, JUMP_LANE, LEAN_LANE, STAND = 1, FORWARD = 2 };

typedef uint32_t input[TW_MAX_INPUT_LANES];

/* Sends the same input for `count` ticks, the newest `ahead` of the next one. */
static void send(duel *d, uint32_t epoch, int ahead, uint32_t count, const input lanes) {
    tw_tick newest = tw_world_tick(d->f->world) + 1 + (tw_tick)ahead;
    tw_input_packet_writer packet;
    tw_input_packet_begin(&packet, NULL, 0, 0);
    for (uint32_t i = 0; i < count; i++)
        assert_true(tw_input_packet_add(&packet, &d->r->codec, epoch, newest - i, lanes));
    tw_put_bytes(&d->r->buffer, packet.bytes, tw_input_packet_finish(&packet));
    raw_peer_send_datagram(d->r, TW_DATAGRAM_INPUT);
}

TEST(the_tick_in_which_a_player_leaves_repeats_no_press) {
    duel d = start();
    send(&d, 0, 0, 1, (input){[WALK_LANE] = FORWARD, [JUMP_LANE] = 1});
    raw_peer_run(d.r, d.f, 1);
    assert_ok(tw_server_kick(d.f->server, d.player, NULL, NULL));
    fixture_run(d.f, 2);
    assert_int_equal(d.f->jumps, 1);
    finish(&d);
}

TEST(a_client_cannot_act_twice_in_a_tick_or_move_another_player) {
    duel d = start();
    test_client *other = fixture_join(d.f, (tw_client_desc){0});
    tw_entity bystander = spawn_avatar(d.f, other, 500, 0);

    for (int tick = 0; tick < 100; tick++) {
        for (int ahead = 0; ahead < 200; ahead += 25)
            send(&d, 0, ahead, 50, (input){[WALK_LANE] = FORWARD, [JUMP_LANE] = 1});
        raw_peer_run(d.r, d.f, 1);
        assert_int_equal(walked(&d), tick + 1);
        assert_int_equal(d.f->jumps, tick + 1);
    }
    assert_true(yard_body_get(d.f->world, bystander)->at.x == 500);
    assert_null(yard_controls_of(d.f->world, player_of(other)));
    finish(&d);
}

TEST(the_first_input_for_a_tick_stands) {
    duel d = start();
    send(&d, 0, 0, 1, (input){[WALK_LANE] = FORWARD, [TW_INPUT_SHOWN_DELAY] = 256 * 3 + 64});
    send(&d, 0, 0, 1, (input){[WALK_LANE] = STAND, [JUMP_LANE] = 1});
    raw_peer_run(d.r, d.f, 1);
    assert_true(walked(&d) == 1 && d.f->jumps == 0);
    assert_true(tw_player_find(d.f->world, d.player)->shown_tick ==
                (double)tw_world_tick(d.f->world) - 3.25);
    finish(&d);
}

TEST(a_stand_in_walks_on_for_a_second_and_never_presses) {
    duel d = start();
    send(&d, 0, 0, 1, (input){[WALK_LANE] = FORWARD, [JUMP_LANE] = 1});
    raw_peer_run(d.r, d.f, 3 * SECOND);
    assert_int_equal(walked(&d), 1 + SECOND);
    assert_int_equal(d.f->jumps, 1);
    assert_null(yard_controls_of(d.f->world, d.player));
    assert_int_equal(tw_server_get_stats(d.f->server).inputs_missing, SECOND);
    finish(&d);
}

TEST(late_presses_each_get_a_tick_of_their_own) {
    duel d = start();
    send(&d, 0, 0, 4, (input){[WALK_LANE] = STAND, [JUMP_LANE] = 1});
    for (uint32_t tick = 1; tick <= 6; tick++) {
        raw_peer_run(d.r, d.f, 1);
        assert_int_equal(d.f->jumps, tick < 4 ? tick : 4);
    }

    send(&d, 0, -6, 4, (input){[WALK_LANE] = STAND, [JUMP_LANE] = 1});
    raw_peer_run(d.r, d.f, 6);
    assert_int_equal(d.f->jumps, 4);
    finish(&d);
}

TEST(inputs_of_another_world_or_of_long_ago_do_nothing) {
    duel d = start();
    send(&d, 1, 0, 1, (input){[WALK_LANE] = FORWARD, [JUMP_LANE] = 1});
    send(&d, 0, -80, 1, (input){[WALK_LANE] = FORWARD, [JUMP_LANE] = 1});
    raw_peer_run(d.r, d.f, 5);
    assert_true(walked(&d) == 0 && d.f->jumps == 0);
    assert_int_equal(d.r->ending.reason, TW_REASON_NONE);
    finish(&d);
}

TEST(an_input_out_of_range_drops_the_client_before_the_game_sees_it) {
    duel d = start();
    send(&d, 0, 0, 1, (input){[WALK_LANE] = FORWARD + 1});
    raw_peer_run(d.r, d.f, 5);
    assert_int_equal(d.r->ending.reason, TW_REASON_PROTOCOL);
    assert_contains(d.r->ending.message, "out of range");
    assert_int_equal(walked(&d), 0);
    finish(&d);
}

TEST(a_float_that_is_not_finite_reaches_the_game_as_its_default) {
    const uint32_t not_a_number = 0x7FC00000;
    duel d = start();
    send(&d, 0, 0, 1, (input){[WALK_LANE] = FORWARD, [LEAN_LANE] = not_a_number});
    raw_peer_run(d.r, d.f, 1);
    assert_true(yard_controls_of(d.f->world, d.player)->lean == 0);
    finish(&d);
}

TEST(every_press_of_a_real_client_counts_once_on_a_rough_link) {
    tw_conditions rough = {
        .latency_ms = 150, .jitter_ms = 60, .loss_percent = 10, .burst_length = 4};
    server_fixture *f = fixture_start((tw_server_desc){0}, rough);
    test_client *c = fixture_join(f, (tw_client_desc){0});
    fixture_run(f, SECOND);
    for (int i = 0; i < 500; i++) {
        assert_ok(tw_client_set_input(c->client, YARD_CONTROLS, &(yard_controls){.jump = true}));
        assert_ok(tw_client_set_input(c->client, YARD_CONTROLS, NULL));
        fixture_run(f, 3);
    }
    fixture_run(f, SECOND);
    assert_int_equal(f->jumps, 500);
    assert_true(stats_of(f, c).inputs_late > 0);
    fixture_destroy(f);
}

TEST(a_lower_send_rate_paces_input_packets_and_no_input_is_late) {
    const uint32_t rates[] = {30, 25, 20, 10};
    for (size_t i = 0; i < 4; i++) {
        tw_conditions link = {.latency_ms = 90, .jitter_ms = 5};
        server_fixture *f = fixture_start((tw_server_desc){.send_rate = rates[i]}, link);
        test_client *c = fixture_join(f, (tw_client_desc){0});
        assert_ok(tw_client_set_input(c->client, YARD_CONTROLS, NULL));
        fixture_run(f, 4 * SECOND);

        uint64_t packets = tw_client_get_stats(c->client).packets_sent;
        uint64_t missing = stats_of(f, c).inputs_missing;
        for (int press = 0; press < 100; press++) {
            assert_ok(
                tw_client_set_input(c->client, YARD_CONTROLS, &(yard_controls){.jump = true}));
            fixture_run(f, SECOND / 10);
        }
        /* And four keepalives. */
        packets = tw_client_get_stats(c->client).packets_sent - packets;
        assert_in_range(packets / 10, rates[i], rates[i] + 5);
        assert_int_equal(stats_of(f, c).inputs_missing, missing);
        fixture_run(f, SECOND);
        assert_int_equal(f->jumps, 100);
        fixture_destroy(f);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tick_in_which_a_player_leaves_repeats_no_press),
        cmocka_unit_test(a_client_cannot_act_twice_in_a_tick_or_move_another_player),
        cmocka_unit_test(the_first_input_for_a_tick_stands),
        cmocka_unit_test(a_stand_in_walks_on_for_a_second_and_never_presses),
        cmocka_unit_test(late_presses_each_get_a_tick_of_their_own),
        cmocka_unit_test(inputs_of_another_world_or_of_long_ago_do_nothing),
        cmocka_unit_test(an_input_out_of_range_drops_the_client_before_the_game_sees_it),
        cmocka_unit_test(a_float_that_is_not_finite_reaches_the_game_as_its_default),
        cmocka_unit_test(every_press_of_a_real_client_counts_once_on_a_rough_link),
        cmocka_unit_test(a_lower_send_rate_paces_input_packets_and_no_input_is_late),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
