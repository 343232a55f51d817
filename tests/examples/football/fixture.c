#include "fixture.h"

#include <tickwire/platform.h>

enum { REACTION_MS = 1000 * BOT_REACTION_TICKS / TICK_RATE };

static bodies find_bodies(const tw_world *world) {
    bodies at = {.ball = body_in_world(world, first_with(world, FOOTBALL_BALL)),
                 .platform = body_in_world(world, first_with(world, FOOTBALL_PLATFORM))};
    tw_query q = tw_query_begin(world, &(tw_query_desc){.all = {FOOTBALL_CAR}});
    while (tw_query_next(&q)) at.cars[football_car_of(&q)->seat] = body_in_world(world, q.entity);
    return at;
}

static void run_tick(played_match *match, uint64_t now_ns) {
    const tw_world *world = match->world;
    assert_ok(tw_server_tick(match->server, now_ns, NULL));
    match->last_tick = tw_world_tick(world);
    server_tick *record = &match->ticks[match->last_tick];
    record->at = find_bodies(world);

    tw_query q = tw_query_begin(world, &(tw_query_desc){.all = {FOOTBALL_CAR, FOOTBALL_MOTION}});
    while (tw_query_next(&q)) {
        uint8_t seat = football_car_of(&q)->seat;
        record->riding[seat] = tw_entity_parent(world, q.entity) != 0;
        record->resting[seat] = tw_vec2_length(football_motion_of(&q)->velocity) == 0;
    }
    tw_event event;
    for (uint32_t cursor = 0; tw_event_next(world, FOOTBALL_TOUCH, &cursor, &event);)
        record->touching[football_car_get(world, football_touch_from(&event)->car)->seat] = true;
}

static void run_frame(participant *player, const match_desc *desc, uint64_t now_ms, bool reacts) {
    const tw_world *displayed = tw_client_displayed(player->client);
    assert_ok(tw_client_update(player->client, now_ms * TW_MILLISECOND, NULL));
    tw_entity car = tw_player_entity(displayed, tw_client_player(player->client), FOOTBALL_CAR);
    if (!car) return;

    player->seat = football_car_get(displayed, car)->seat;
    player->frames[player->frame_count++] = (drawn_frame){
        find_bodies(displayed), tw_client_get_prediction_stats(player->client).predicted_tick};
    if (reacts) {
        football_pad pad = desc->drive(displayed, car);
        assert_ok(tw_client_set_input(player->client, FOOTBALL_PAD, &pad));
    }
}

static played_match open_match(const match_desc *desc) {
    played_match match = {.ticks = calloc(desc->seconds * TICK_RATE + 2, sizeof(server_tick))};
    assert_ok(create_schedule(&match.schedule, NULL));
    assert_ok(tw_world_create(&(tw_world_desc){.schema = &football_schema}, &match.world, NULL));
    assert_ok(start_match(match.world, desc->bots, NULL));
    tw_server_desc server = {.world = match.world,
                             .schedule = match.schedule,
                             .tick_rate = TICK_RATE,
                             .interest.prediction_radius = desc->own_car_only ? 0.001f : 0};
    assert_ok(tw_server_create(&server, &match.server, NULL));

    tw_network *network;
    tw_network_desc links = {.seed = desc->seed, .conditions = desc->conditions};
    assert_ok(tw_network_create(&links, &network, NULL));
    assert_ok(tw_network_listen(network, &match.listener, NULL));
    assert_ok(tw_server_listen(match.server, match.listener, NULL));

    for (uint32_t i = 0; i < desc->clients; i++) {
        participant *player = &match.players[i];
        player->frames = calloc(desc->seconds * 1000 / FRAME_MS + 1, sizeof(drawn_frame));
        assert_ok(tw_network_connect(network, NULL, &player->link, NULL));
        tw_client_desc client = {.transport = player->link,
                                 .schema = &football_schema,
                                 .prediction.schedule = match.schedule,
                                 .display.smoothing_ms = desc->smoothing_ms};
        assert_ok(tw_client_create(&client, &player->client, NULL));
    }
    tw_network_destroy(network);
    return match;
}

played_match play_match(const match_desc *desc) {
    played_match match = open_match(desc);
    tw_pacer pacer = {.tick_rate = TICK_RATE};

    for (uint64_t now_ms = 1; now_ms <= desc->seconds * 1000; now_ms++) {
        uint64_t now_ns = now_ms * TW_MILLISECOND;
        while (tw_pacer_next(&pacer, now_ns)) run_tick(&match, now_ns);

        for (uint32_t i = 0; i < desc->clients; i++) {
            uint64_t own_ms = now_ms + 23 * i + desc->seed; /* no two are in step */
            if (own_ms % FRAME_MS == 0)
                run_frame(&match.players[i], desc, now_ms, own_ms % REACTION_MS < FRAME_MS);
        }
    }
    return match;
}

void free_match(played_match *match) {
    for (int i = 0; i < SEATS; i++) {
        tw_client_destroy(match->players[i].client);
        tw_transport_destroy(match->players[i].link);
        free(match->players[i].frames);
    }
    tw_server_destroy(match->server);
    tw_transport_destroy(match->listener);
    tw_world_destroy(match->world);
    tw_schedule_destroy(match->schedule);
    free(match->ticks);
}
