/* Arena's rules under prediction and lag compensation: a server and a client, joined in memory by a
 * seeded link, on a clock of their own. */
#include "fixture.h"

#include <tickwire/client.h>
#include <tickwire/platform.h>
#include <tickwire/replay.h>
#include <tickwire/server.h>

static const tw_conditions perfect = {0};
static const tw_conditions distant = {.latency_ms = 250};
static const tw_conditions poor = {.latency_ms = 250, .jitter_ms = 30, .loss_percent = 1};

typedef struct duo {
    arena_fixture *arena_fixture;
    tw_transport *server_end, *client_end;
    tw_server *server;
    tw_client *client;
    tw_world *displayed;
    uint64_t now_ns;
    uint32_t tick_rate;
    tw_entity body;
} duo;

static void run_tick(duo *d, arena_intent intent) {
    d->now_ns += TW_SECOND / d->tick_rate;
    assert_ok(tw_client_set_input(d->client, ARENA_CONTROLS, &(arena_controls){.intent = intent}));
    assert_ok(tw_client_update(d->client, d->now_ns, NULL));
    for (tw_notice notice; tw_client_poll(d->client, &notice);)
        if (notice.kind == TW_NOTICE_LEVEL)
            assert_ok(arena_level_load(tw_client_mirror(d->client), notice.level, notice.level_size,
                                       NULL));
    assert_ok(tw_server_tick(d->server, d->now_ns, NULL));
}

static void rest(duo *d, int ticks) {
    for (int i = 0; i < ticks; i++) run_tick(d, (arena_intent){0});
}

/* Leaves the player alone on a map with no pickups, well armed, and settled. */
static duo duo_open_at(tw_conditions conditions, uint32_t tick_rate) {
    arena_fixture *s = fixture_open();
    tw_query q = tw_query_begin(s->world, &(tw_query_desc){.all = {ARENA_PICKUP}});
    while (tw_query_next(&q)) assert_ok(tw_entity_destroy(s->world, q.entity));

    duo d = {.arena_fixture = s, .tick_rate = tick_rate};
    tw_network *network;
    assert_ok(
        tw_network_create(&(tw_network_desc){.seed = 1, .conditions = conditions}, &network, NULL));
    assert_ok(tw_network_listen(network, &d.server_end, NULL));
    assert_ok(tw_network_connect(network, NULL, &d.client_end, NULL));
    tw_network_destroy(network);

    arena_level level = arena_level_of(arena_map_get(s->world));
    tw_server_desc server = {.world = s->world,
                             .schedule = s->schedule,
                             .game = &s->game,
                             .tick_rate = tick_rate,
                             .level = &level,
                             .level_size = sizeof level};
    assert_ok(tw_server_create(&server, &d.server, NULL));
    assert_ok(tw_server_listen(d.server, d.server_end, NULL));
    tw_client_desc client = {.transport = d.client_end,
                             .schema = &arena_schema,
                             .prediction = {.schedule = s->schedule, .game = &s->game}};
    assert_ok(tw_client_create(&client, &d.client, NULL));
    d.displayed = tw_client_displayed(d.client);

    rest(&d, 300);
    d.body = fixture_first(s, ARENA_WEAPON);
    assert_ok(arena_invincible_set(s->world, d.body));
    arena_transform_get(s->world, d.body)->at = on_street(100);
    arena_weapon_get(s->world, d.body)->ammo = UINT8_MAX;
    arena_weapon_get(s->world, d.body)->rockets = 15;
    rest(&d, 120);
    return d;
}

static duo duo_open(tw_conditions conditions) {
    return duo_open_at(conditions, 60);
}

static void duo_close(duo *d) {
    tw_client_destroy(d->client);
    tw_server_destroy(d->server);
    tw_transport_destroy(d->client_end);
    tw_transport_destroy(d->server_end);
    fixture_close(d->arena_fixture);
}

static uint32_t displayed_events(const duo *d, tw_type_id type) {
    uint32_t count = 0;
    tw_event event;
    for (uint32_t cursor = 0; tw_event_next(d->displayed, type, &cursor, &event);) count++;
    return count;
}

TEST(a_key_and_a_trigger_show_within_a_tick) {
    duo d = duo_open(poor);
    for (int frame = 0; frame < 2; frame++)
        run_tick(&d, (arena_intent){.move_x = 1, .rocket = true});

    assert_true(arena_transform_get(d.displayed, d.body)->at.x > 100);
    assert_int_equal(arena_weapon_get(d.displayed, d.body)->rockets, 14);
    assert_true(position_of(d.arena_fixture, d.body).x == 100);

    for (int frame = 0; frame < 80; frame++) {
        assert_int_equal(tw_query_count(d.displayed, &(tw_query_desc){.all = {ARENA_ROCKET}}), 1);
        rest(&d, 1);
    }
    assert_int_equal(fixture_count(d.arena_fixture, ARENA_ROCKET), 1);
    duo_close(&d);
}

/* A quarter of a second's walk, with its start and its stop. */
static float walk_at(uint32_t tick_rate) {
    duo d = duo_open_at(perfect, tick_rate);
    uint64_t corrections = tw_client_get_prediction_stats(d.client).corrections;
    for (uint32_t i = 0; i < tick_rate / 4; i++) run_tick(&d, (arena_intent){.move_x = 1});
    rest(&d, (int)tick_rate / 4);
    assert_int_equal(tw_client_get_prediction_stats(d.client).corrections, corrections);

    float distance = arena_transform_get(d.displayed, d.body)->at.x - 100;
    duo_close(&d);
    return distance;
}

TEST(a_player_walks_as_far_at_any_tick_rate) {
    float usual = walk_at(60);
    assert_true(usual > 10);
    assert_float_equal(walk_at(1000), usual, usual / 20);
}

/* A minute of running into walls and firing both weapons. Returns what was counted in it. */
static tw_prediction_stats rampage(tw_conditions conditions) {
    duo d = duo_open(conditions);
    tw_prediction_stats before = tw_client_get_prediction_stats(d.client);

    uint64_t random = 1;
    arena_intent intent = {0};
    for (int tick = 0; tick < 3600; tick++) {
        if (tw_random_below(&random, 15) == 0)
            intent = (arena_intent){.move_x = (int8_t)((int)tw_random_below(&random, 3) - 1),
                                    .move_y = (int8_t)((int)tw_random_below(&random, 3) - 1),
                                    .rifle = tw_random_below(&random, 3) == 0,
                                    .rocket = tw_random_below(&random, 15) == 0};
        intent.aim = tw_angle_wrap((float)tick * 0.037f);
        run_tick(&d, intent);
    }
    assert_true(arena_weapon_get(d.arena_fixture->world, d.body)->rockets < 10);

    tw_prediction_stats stats = tw_client_get_prediction_stats(d.client);
    stats.ticks_predicted -= before.ticks_predicted;
    stats.corrections -= before.corrections;
    stats.frames -= before.frames;
    stats.frames_starved -= before.frames_starved;
    print_message("%.0f ms, %.0f%% loss: %d corrections in %d ticks; %d of %d frames starved\n",
                  conditions.latency_ms, conditions.loss_percent, (int)stats.corrections,
                  (int)stats.ticks_predicted, (int)stats.frames_starved, (int)stats.frames);
    assert_in_range(stats.ticks_predicted, 3590, 3610);
    duo_close(&d);
    return stats;
}

TEST(a_player_alone_is_never_corrected_on_a_clean_link) {
    assert_int_equal(rampage(perfect).corrections, 0);
    assert_int_equal(rampage(distant).corrections, 0);
}

TEST(and_hardly_ever_on_a_poor_one) {
    tw_prediction_stats stats = rampage(poor);
    assert_true(stats.corrections * 100 < stats.ticks_predicted);
    assert_true(stats.frames_starved * 100 < stats.frames);
}

/* The share of shots that hit, when the player aims exactly at what it is shown of a target that
 * dodges across the line of fire. */
static float hit_rate(tw_conditions conditions, bool compensated) {
    duo d = duo_open(conditions);
    arena_fixture *s = d.arena_fixture;
    s->game.uncompensated = !compensated;

    /* The street between two rows of rooms has no walls. The target crosses it, back and forth. */
    tw_entity target = fixture_fighter(s, "target", 0, (tw_vec2){700, ARENA_ROOM_SIZE});
    assert_ok(arena_invincible_set(s->world, target));
    arena_brain legs_only = {.plan_tick = UINT64_MAX};
    assert_ok(arena_brain_set(s->world, target, legs_only));
    arena_transform_get(s->world, d.body)->at = (tw_vec2){100, ARENA_ROOM_SIZE};
    rest(&d, 60);

    uint64_t random = 1;
    uint32_t shots = 0, hits = 0;
    arena_intent *dodge = &arena_brain_get(s->world, target)->intent;
    dodge->move_y = 1;
    for (int tick = 0; tick < 1860; tick++) {
        float aside = position_of(s, target).y - ARENA_ROOM_SIZE;
        if (tw_random_below(&random, 20) == 0) dodge->move_y = (int8_t)-dodge->move_y;
        if (fabsf(aside) > 36) dodge->move_y = aside < 0 ? 1 : -1;

        tw_vec2 offset = tw_vec2_sub(arena_transform_get(d.displayed, target)->at,
                                     arena_transform_get(d.displayed, d.body)->at);
        run_tick(&d, (arena_intent){.aim = tw_atan2(offset.y, offset.x), .rifle = tick < 1800});
        shots += displayed_events(&d, ARENA_SHOT);
        hits += displayed_events(&d, ARENA_HIT);
    }
    print_message("%.0f ms, compensation %s: %u hits of %u shots\n", conditions.latency_ms,
                  compensated ? "on" : "off", hits, shots);
    assert_in_range(shots, 195, 205);
    duo_close(&d);
    return (float)hits / (float)shots;
}

TEST(what_is_aimed_at_is_hit_at_any_latency_but_only_with_compensation) {
    float nearby = hit_rate(perfect, true);
    assert_true(nearby > 0.9f);
    assert_true(hit_rate(poor, true) >= 0.95f * nearby);
    assert_true(hit_rate(poor, false) < 0.6f * nearby);
}

/* Of a recording's rifle hits, the share whose line of fire passes through the victim. */
static float share_on_target(tw_replay_desc desc) {
    tw_replay *replay;
    desc.path = temp_path("hits.twr");
    desc.schema = &arena_schema;
    assert_ok(tw_replay_open(&desc, &replay, NULL));
    const tw_world *world = tw_replay_mirror(replay);

    uint32_t hits = 0, on_target = 0;
    while (tw_replay_step(replay, NULL) == TW_OK) {
        const tw_replay_tick *now = tw_replay_current(replay);
        for (uint32_t i = 0; i < now->event_count; i++) {
            const arena_hit *hit = arena_hit_from(&now->events[i]);
            if (!hit) continue;
            const arena_transform *shooter = arena_transform_get(world, hit->source);
            tw_vec2 offset = tw_vec2_sub(arena_transform_get(world, hit->victim)->at, shooter->at);
            tw_vec2 aim = tw_vec2_from_angle(shooter->aim);
            on_target += fabsf(offset.x * aim.y - offset.y * aim.x) <= ARENA_FIGHTER_RADIUS;
            hits++;
        }
    }
    tw_replay_close(replay);
    print_message("%u of %u hits pass through the victim\n", on_target, hits);
    assert_true(hits > 100);
    return (float)on_target / (float)hits;
}

/* Both run, and the player aims anywhere across the target. */
TEST(a_recording_shows_hits_on_target_only_as_the_shooter_saw_them) {
    duo d = duo_open((tw_conditions){.latency_ms = 200, .jitter_ms = 15, .loss_percent = 1});
    arena_fixture *s = d.arena_fixture;
    tw_entity target = fixture_fighter(s, "target", 0, (tw_vec2){450, ARENA_ROOM_SIZE});
    assert_ok(arena_invincible_set(s->world, target));
    assert_ok(arena_brain_set(s->world, target,
                              (arena_brain){.plan_tick = UINT64_MAX, .intent.move_y = 1}));
    arena_transform_get(s->world, d.body)->at = (tw_vec2){100, ARENA_ROOM_SIZE};
    rest(&d, 60);
    assert_ok(tw_server_record(
        d.server, &(tw_recorder_desc){.path = temp_path("hits.twr"), .wait_for_disk = true}, NULL));

    uint64_t random = 1;
    for (int tick = 0; tick < 1800; tick++) {
        float aside = position_of(s, target).y - ARENA_ROOM_SIZE;
        if (fabsf(aside) > 36)
            arena_brain_get(s->world, target)->intent.move_y = aside < 0 ? 1 : -1;

        tw_vec2 offset = tw_vec2_sub(arena_transform_get(d.displayed, target)->at,
                                     arena_transform_get(d.displayed, d.body)->at);
        offset.y += tw_random_between(&random, -ARENA_FIGHTER_RADIUS, ARENA_FIGHTER_RADIUS);
        run_tick(&d, (arena_intent){.move_x = tick / 20 % 2 ? -1 : 1,
                                    .aim = tw_atan2(offset.y, offset.x),
                                    .rifle = true});
    }

    /* What a live spectator takes the player's view by. */
    const tw_player player = tw_client_player(d.client);
    double lag_ms =
        ((double)tw_world_tick(s->world) - tw_player_find(s->world, player)->shown_tick) * 1000 /
        60;
    assert_true(
        lag_ms > 200 &&
        fabs(arena_lag_get(s->world, tw_entity_first_child(s->world, d.body))->ms - lag_ms) < 20);
    duo_close(&d);

    assert_true(share_on_target((tw_replay_desc){.player = player}) >= 0.95f);
    assert_true(share_on_target((tw_replay_desc){.all_events = true}) < 0.5f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_key_and_a_trigger_show_within_a_tick),
        cmocka_unit_test(a_player_walks_as_far_at_any_tick_rate),
        cmocka_unit_test(a_player_alone_is_never_corrected_on_a_clean_link),
        cmocka_unit_test(and_hardly_ever_on_a_poor_one),
        cmocka_unit_test(what_is_aimed_at_is_hit_at_any_latency_but_only_with_compensation),
        cmocka_unit_test(a_recording_shows_hits_on_target_only_as_the_shooter_saw_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
