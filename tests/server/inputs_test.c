/* What the server makes of inputs that come early, late, twice or not at all. The client is a
 * rogue, so that each test says exactly what arrives when. */
#include "rogue.h"

typedef struct duel {
    match *m;
    rogue *r;
    tw_player player;
    tw_entity body;
} duel;

static duel start(void) {
    duel d = {.m = match_start((tw_server_desc){0}, (tw_conditions){0})};
    d.r = rogue_join(d.m);
    d.player = tw_server_player_at(d.m->server, 0);
    d.body = spawn_body(d.m->world, 1000, 0);
    assert_ok(tw_entity_set_owner(d.m->world, d.body, d.player));
    rogue_run(d.r, d.m, 100);
    return d;
}

static void finish(duel *d) {
    rogue_destroy(d->r);
    match_end(d->m);
}

static int walked(const duel *d) {
    return (int)yard_body_get(d->m->world, d->body)->at.x - 1000;
}

enum { WALK_LANE = 1, JUMP_LANE, LEAN_LANE, STAND = 1, FORWARD = 2 };

typedef uint32_t input[TW_MAX_INPUT_LANES];

/* Sends the same input for `count` ticks, the newest `ahead` of the next one. */
static void send(duel *d, uint32_t epoch, int ahead, uint32_t count, const input lanes) {
    tw_tick newest = tw_world_tick(d->m->world) + 1 + (tw_tick)ahead;
    tw_input_packet_writer report;
    tw_input_packet_begin(&report, NULL, 0);
    for (uint32_t i = 0; i < count; i++)
        assert_true(tw_input_packet_add(&report, &d->r->codec, epoch, newest - i, lanes));
    tw_put_bytes(&d->r->buffer, report.bytes, tw_input_packet_finish(&report));
    rogue_send_datagram(d->r, TW_DATAGRAM_INPUT);
}

TEST(a_client_cannot_act_twice_in_a_tick_or_move_another_player) {
    duel d = start();
    guest *other = match_join(d.m, (tw_client_desc){0});
    tw_entity bystander = spawn_avatar(d.m, other, 500, 0);

    for (int tick = 0; tick < 100; tick++) {
        for (int ahead = 0; ahead < 200; ahead += 25)
            send(&d, 0, ahead, 50, (input){[WALK_LANE] = FORWARD, [JUMP_LANE] = 1});
        rogue_run(d.r, d.m, 1);
        assert_int_equal(walked(&d), tick + 1);
        assert_int_equal(d.m->jumps, tick + 1);
    }
    assert_true(yard_body_get(d.m->world, bystander)->at.x == 500);
    assert_null(yard_controls_of(d.m->world, player_of(other)));
    finish(&d);
}

TEST(the_first_input_for_a_tick_stands) {
    duel d = start();
    send(&d, 0, 0, 1, (input){[WALK_LANE] = FORWARD, [TW_INPUT_SHOWN_DELAY] = 256 * 3 + 64});
    send(&d, 0, 0, 1, (input){[WALK_LANE] = STAND, [JUMP_LANE] = 1});
    rogue_run(d.r, d.m, 1);
    assert_true(walked(&d) == 1 && d.m->jumps == 0);
    assert_true(tw_player_find(d.m->world, d.player)->shown_tick ==
                (double)tw_world_tick(d.m->world) - 3.25);
    finish(&d);
}

TEST(a_stand_in_walks_on_for_a_second_and_never_presses) {
    duel d = start();
    send(&d, 0, 0, 1, (input){[WALK_LANE] = FORWARD, [JUMP_LANE] = 1});
    rogue_run(d.r, d.m, 3 * SECOND);
    assert_int_equal(walked(&d), 1 + SECOND);
    assert_int_equal(d.m->jumps, 1);
    assert_null(yard_controls_of(d.m->world, d.player));
    assert_int_equal(tw_server_get_stats(d.m->server).inputs_missing, SECOND);
    finish(&d);
}

TEST(late_presses_each_get_a_tick_of_their_own) {
    duel d = start();
    send(&d, 0, 0, 4, (input){[WALK_LANE] = STAND, [JUMP_LANE] = 1});
    for (uint32_t tick = 1; tick <= 6; tick++) {
        rogue_run(d.r, d.m, 1);
        assert_int_equal(d.m->jumps, tick < 4 ? tick : 4);
    }

    send(&d, 0, -6, 4, (input){[WALK_LANE] = STAND, [JUMP_LANE] = 1});
    rogue_run(d.r, d.m, 6);
    assert_int_equal(d.m->jumps, 4);
    finish(&d);
}

TEST(inputs_of_another_world_or_of_long_ago_do_nothing) {
    duel d = start();
    send(&d, 1, 0, 1, (input){[WALK_LANE] = FORWARD, [JUMP_LANE] = 1});
    send(&d, 0, -80, 1, (input){[WALK_LANE] = FORWARD, [JUMP_LANE] = 1});
    rogue_run(d.r, d.m, 5);
    assert_true(walked(&d) == 0 && d.m->jumps == 0);
    assert_int_equal(d.r->ending.reason, TW_REASON_NONE);
    finish(&d);
}

TEST(an_input_out_of_range_drops_the_client_before_the_game_sees_it) {
    duel d = start();
    send(&d, 0, 0, 1, (input){[WALK_LANE] = FORWARD + 1});
    rogue_run(d.r, d.m, 5);
    assert_int_equal(d.r->ending.reason, TW_REASON_PROTOCOL);
    assert_contains(d.r->ending.message, "out of range");
    assert_int_equal(walked(&d), 0);
    finish(&d);
}

TEST(a_float_that_is_not_finite_reaches_the_game_as_its_default) {
    const uint32_t not_a_number = 0x7FC00000;
    duel d = start();
    send(&d, 0, 0, 1, (input){[WALK_LANE] = FORWARD, [LEAN_LANE] = not_a_number});
    rogue_run(d.r, d.m, 1);
    assert_true(yard_controls_of(d.m->world, d.player)->lean == 0);
    finish(&d);
}

TEST(every_press_of_a_real_client_counts_once_on_a_rough_link) {
    tw_conditions rough = {
        .latency_ms = 150, .jitter_ms = 60, .loss_percent = 10, .burst_length = 4};
    match *m = match_start((tw_server_desc){0}, rough);
    guest *g = match_join(m, (tw_client_desc){0});
    match_run(m, SECOND);
    for (int i = 0; i < 500; i++) {
        assert_ok(tw_client_set_input(g->client, YARD_CONTROLS, &(yard_controls){.jump = true}));
        assert_ok(tw_client_set_input(g->client, YARD_CONTROLS, NULL));
        match_run(m, 3);
    }
    match_run(m, SECOND);
    assert_int_equal(m->jumps, 500);
    assert_true(stats_of(m, g).inputs_late > 0);
    match_end(m);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_client_cannot_act_twice_in_a_tick_or_move_another_player),
        cmocka_unit_test(the_first_input_for_a_tick_stands),
        cmocka_unit_test(a_stand_in_walks_on_for_a_second_and_never_presses),
        cmocka_unit_test(late_presses_each_get_a_tick_of_their_own),
        cmocka_unit_test(inputs_of_another_world_or_of_long_ago_do_nothing),
        cmocka_unit_test(an_input_out_of_range_drops_the_client_before_the_game_sees_it),
        cmocka_unit_test(a_float_that_is_not_finite_reaches_the_game_as_its_default),
        cmocka_unit_test(every_press_of_a_real_client_counts_once_on_a_rough_link),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
