#include "fixture.h"

static void move_decks(const tw_step *step) {
    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {DOCK_BODY, DOCK_DECK}});
    while (tw_query_next(&q)) {
        dock_body *body = dock_body_of(&q);
        body->at = tw_vec2_add(body->at, tw_vec2_scale(dock_deck_of(&q)->velocity, step->dt));
        body->facing = tw_angle_wrap(body->facing + dock_deck_of(&q)->spin * step->dt);
    }
}

static void drive(const tw_step *step) {
    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {DOCK_BODY, DOCK_MOTION}});
    while (tw_query_next(&q)) {
        dock_body *body = dock_body_of(&q);
        dock_motion *motion = dock_motion_of(&q);
        const dock_pad *pad = dock_pad_of(step->world, tw_entity_owner(step->world, q.entity));
        if (pad) {
            motion->velocity = tw_vec2_scale(tw_vec2_make(pad->x, pad->y), CAR_SPEED);
            motion->horns += pad->horn;
            if (pad->horn)
                assert_ok(dock_honk_emit(step->world, (dock_honk){motion->horns, body->at.y},
                                         tw_to_everyone()));
            motion->fuel -= pad->x != 0;
        }
        body->at = tw_vec2_add(body->at, tw_vec2_scale(motion->velocity, step->dt));
    }
}

static void walk(const tw_step *step) {
    tw_query decks = tw_query_begin(step->context, &(tw_query_desc){.all = {DOCK_DECK}});
    tw_entity deck = tw_query_next(&decks) ? decks.entity : 0;

    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {DOCK_BODY, DOCK_WALKER}});
    while (tw_query_next(&q)) {
        tw_player owner = tw_entity_owner(step->world, q.entity);
        const dock_pad *pad = dock_pad_of(step->world, owner);
        const dock_hands *hands = dock_hands_of(step->world, owner);
        if (!pad || !hands) continue;
        dock_body *body = dock_body_of(&q);
        tw_vec2 move = tw_vec2_scale(tw_vec2_make(pad->x, pad->y), WALKING_SPEED * step->dt);
        body->at = tw_vec2_add(body->at, move);
        assert_ok(tw_entity_attach(step->world, q.entity, hands->aboard ? deck : 0));
    }
}

static void turn_turrets(const tw_step *step) {
    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {DOCK_TURRET}});
    while (tw_query_next(&q)) {
        const dock_hands *hands =
            dock_hands_of(step->world, tw_entity_owner(step->world, q.entity));
        dock_turret *turret = dock_turret_of(&q);
        if (hands) turret->yaw = tw_angle_wrap(turret->yaw + (float)hands->turn * step->dt);
    }
}

static void watch_roster(const tw_step *step) {
    peer *p = step->game;
    for (uint32_t i = 0; step->mode != TW_MODE_AUTHORITY && i < tw_player_count(step->world); i++)
        p->roster_changes +=
            tw_player_at(step->world, i)->joined + tw_player_at(step->world, i)->left;
}

static void call_test(const tw_step *step) {
    dock *d = step->game;
    if (d->on_tick) d->on_tick(d);
}

tw_result dock_connect(dock *d, tw_client_desc desc, bool predicts) {
    peer *p = &d->peers[d->peer_count++];
    assert_ok(tw_network_connect(d->network, NULL, &p->transport, NULL));
    desc.transport = p->transport;
    desc.schema = &dock_schema;
    desc.prediction.schedule = predicts ? d->schedule : NULL;
    desc.prediction.game = p;
    tw_result result = tw_client_create(&desc, &p->client, NULL);
    if (result != TW_OK) return result;

    p->displayed = tw_client_displayed(p->client);
    p->mirror = tw_client_mirror(p->client);
    return TW_OK;
}

void dock_start(dock *d, uint32_t peers) {
    static const tw_system_desc systems[] = {
        {.name = "decks", .run = move_decks},
        {.name = "drive", .run = drive, .predicted = true},
        {.name = "walk", .run = walk, .predicted = true},
        {.name = "turrets", .run = turn_turrets, .predicted = true},
        {.name = "roster", .run = watch_roster, .predicted = true},
        {.name = "test", .run = call_test},
        {0},
    };
    assert_ok(tw_world_create(&(tw_world_desc){.schema = &dock_schema}, &d->world, NULL));
    assert_ok(tw_schedule_create(NULL, &d->schedule, NULL));
    assert_ok(tw_schedule_add_all(d->schedule, systems, NULL));
    d->desc.world = d->world;
    d->desc.schedule = d->schedule;
    d->desc.game = d;
    d->desc.tick_rate = RATE;
    assert_ok(tw_server_create(&d->desc, &d->server, NULL));

    tw_network_desc network = {.seed = d->seed, .conditions = d->link};
    assert_ok(tw_network_create(&network, &d->network, NULL));
    assert_ok(tw_network_listen(d->network, &d->listener, NULL));
    assert_ok(tw_server_listen(d->server, d->listener, NULL));
    while (d->peer_count < peers) assert_ok(dock_connect(d, (tw_client_desc){0}, true));

    dock_run(d, peers ? 4 : 0);
    for (uint32_t i = 0; i < peers; i++) {
        for (int tries = 0; !tw_player_find(d->world, d->peers[i].player); tries++) {
            assert_true(tries < 60);
            dock_run(d, 1);
        }
    }
}

void dock_frame(dock *d) {
    d->now_ns += TW_SECOND / FRAME_RATE;
    for (; d->next_tick_ns <= d->now_ns; d->next_tick_ns += TW_SECOND / RATE) {
        tw_result result = tw_server_tick(d->server, d->next_tick_ns, NULL);
        if (!d->tolerates_failure || result != TW_ERR_MEMORY) assert_ok(result);
    }

    for (peer *p = d->peers; p < d->peers + d->peer_count; p++) {
        if (!p->client) continue;
        tw_client_set_input(p->client, DOCK_PAD, &p->pad);
        tw_client_set_input(p->client, DOCK_HANDS, &p->hands);
        p->pad.horn = false;
        p->hands.shot = 0;
        tw_client_update(p->client, d->now_ns, NULL);
        p->player = tw_client_player(p->client);
    }
    if (d->on_frame) d->on_frame(d);
}

void dock_run(dock *d, double seconds) {
    for (int frame = 0; frame < seconds * FRAME_RATE; frame++) dock_frame(d);
}

void dock_end(dock *d) {
    for (uint32_t i = 0; i < d->peer_count; i++) {
        tw_client_destroy(d->peers[i].client);
        tw_transport_destroy(d->peers[i].transport);
    }
    tw_server_destroy(d->server);
    tw_transport_destroy(d->listener);
    tw_network_destroy(d->network);
    tw_schedule_destroy(d->schedule);
    tw_world_destroy(d->world);
}

tw_entity spawn(dock *d, const peer *owner, tw_type_id kind, float x, float y) {
    tw_entity entity = tw_entity_create(d->world);
    assert_ok(dock_body_set(d->world, entity, (dock_body){{x, y}, 0}));
    if (kind) assert_ok(tw_set(d->world, entity, kind, NULL));
    if (owner) assert_ok(tw_entity_set_owner(d->world, entity, owner->player));
    return entity;
}

tw_vec2 place_of(const tw_world *world, tw_entity entity) {
    tw_transform place;
    assert_true(tw_entity_transform(world, entity, &place));
    return tw_vec2_make(place.position.x, place.position.y);
}

float distance(tw_vec2 a, tw_vec2 b) {
    return tw_vec2_length(tw_vec2_sub(a, b));
}

bool predicts(const peer *p, tw_entity entity) {
    return tw_entity_exists(tw_client_predicted(p->client), entity);
}

tw_prediction_stats stats_of(const peer *p) {
    return tw_client_get_prediction_stats(p->client);
}
