#include "fixture.h"

const tw_conditions slow_link = {.latency_ms = 250};
const tw_conditions blackout = {.latency_ms = 250, .loss_percent = 100};
const tw_conditions rough_link = {.latency_ms = 250, .jitter_ms = 20, .loss_percent = 1};

void check_between(double value, double low, double high, const char *text, const char *file,
                   int line) {
    if (value >= low && value <= high) return;
    print_error("%s is %.9g, which is not from %.9g to %.9g\n", text, value, low, high);
    _fail(file, line);
}

/* ---- The game ---- */

static const rink_stick *stick_of(const tw_step *step, tw_entity entity) {
    return rink_stick_of(step->world, tw_entity_owner(step->world, entity));
}

static void skate(const tw_step *step) {
    const float grip = 0.37f;
    tw_query q = tw_step_query(
        step, &(tw_query_desc){.all = {RINK_BODY, RINK_SKATES}, .none = {RINK_FROZEN}});
    while (tw_query_next(&q)) {
        const rink_stick *stick = stick_of(step, q.entity);
        if (!stick) continue;

        rink_body *body = rink_body_of(&q);
        tw_vec2 *velocity = &rink_skates_of(&q)->velocity;
        tw_vec2 wish =
            tw_vec2_scale(tw_vec2_normalize((tw_vec2){stick->x, stick->y}), SKATING_SPEED);
        *velocity = tw_vec2_add(*velocity, tw_vec2_scale(tw_vec2_sub(wish, *velocity), grip));
        if (tw_vec2_length(*velocity) < 1) *velocity = (tw_vec2){0, 0};

        body->at = tw_vec2_add(body->at, tw_vec2_scale(*velocity, step->dt));
        body->heading = stick->aim;
        tw_quat lean = tw_quat_from_axis_angle((tw_vec3){1, 2, 3}, velocity->x * step->dt / 100);
        body->tilt = tw_quat_multiply(lean, body->tilt);
    }
}

static void launch(const tw_step *step) {
    tw_world *world = step->world;
    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {RINK_BODY, RINK_LAUNCHER}});
    while (tw_query_next(&q)) {
        const rink_stick *stick = stick_of(step, q.entity);
        rink_launcher *launcher = rink_launcher_of(&q);
        if (!stick || !stick->launch || launcher->rockets == 0) continue;

        tw_entity rocket = tw_entity_create(world);
        rink_body_set(world, rocket, *rink_body_of(&q));
        tw_set(world, rocket, RINK_ROCKET, NULL);
        tw_entity_set_owner(world, rocket, tw_entity_owner(world, q.entity));
        rink_bang_emit(world, (rink_bang){rocket, --launcher->rockets, stick->aim},
                       tw_to_everyone());
    }
}

static void fly(const tw_step *step) {
    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {RINK_BODY, RINK_ROCKET}});
    while (tw_query_next(&q)) {
        rink_body *body = rink_body_of(&q);
        tw_vec2 way = tw_vec2_scale(tw_vec2_from_angle(body->heading), ROCKET_SPEED * step->dt);
        body->at = tw_vec2_add(body->at, way);
        if (--rink_rocket_of(&q)->fuel == 0) tw_entity_destroy(step->world, q.entity);
    }
}

static void referee(const tw_step *step) {
    fixture *f = step->game;
    const tw_player_info *player = tw_player_at(step->world, 0);
    if (player && player->joined) {
        f->skater = spawn_body(step->world, START);
        assert_ok(tw_set(step->world, f->skater, RINK_SKATES, NULL));
        assert_ok(tw_set(step->world, f->skater, RINK_LAUNCHER, NULL));
        assert_ok(tw_set(step->world, f->skater, RINK_HEALTH, NULL));
        assert_ok(tw_entity_set_owner(step->world, f->skater, player->id));
    }
    if (f->desc.on_tick) f->desc.on_tick(f);
}

static tw_schedule *create_schedule(void) {
    static const tw_system_desc systems[] = {
        {.name = "skate", .run = skate, .predicted = true},
        {.name = "launch", .run = launch, .predicted = true},
        {.name = "fly", .run = fly, .predicted = true},
        {.name = "referee", .run = referee},
    };
    tw_schedule *schedule;
    assert_ok(tw_schedule_create(NULL, &schedule, NULL));
    for (size_t i = 0; i < sizeof systems / sizeof *systems; i++)
        assert_ok(tw_schedule_add(schedule, &systems[i], NULL));
    return schedule;
}

void wander(fixture *f) {
    if (tw_random_below(&f->random, f->desc.frame_rate / 4) != 0) return;
    f->stick.x = (int8_t)((int)tw_random_below(&f->random, 3) - 1);
    f->stick.y = (int8_t)((int)tw_random_below(&f->random, 3) - 1);
    f->stick.aim = tw_random_between(&f->random, -TW_PI, TW_PI);
}

void wound(fixture *f) {
    rink_health_get(f->world, f->skater)->hp++;
}

void stir_crowd(fixture *f) {
    tw_query q = tw_query_begin(f->world, &(tw_query_desc){.all = {RINK_GAUGE}});
    while (tw_query_next(&q)) rink_gauge_of(&q)->depth = (double)tw_random_next(&f->random);
}

/* ---- The fixture ---- */

static void open_server(fixture *f) {
    assert_ok(tw_world_create(&(tw_world_desc){.schema = &rink_schema}, &f->world, NULL));
    tw_world_set_tick(f->world, f->desc.start_tick);

    tw_server_desc *server = &f->desc.server;
    server->world = f->world;
    server->schedule = f->schedule;
    server->game = f;
    if (server->tick_rate == 0) server->tick_rate = RATE;
    assert_ok(tw_server_create(server, &f->server, NULL));
}

static void open_link(fixture *f) {
    tw_network_desc network = {.seed = f->desc.seed, .conditions = f->desc.link};
    if (f->desc.over_enet) {
        assert_ok(tw_enet_listen(&(tw_enet_desc){.address = "127.0.0.1:0"}, &f->listener, NULL));
        tw_enet_desc dial = {.address = f->listener->name};
        assert_ok(tw_enet_connect(&dial, &f->transport, NULL));
        assert_ok(tw_transport_worsen(&f->transport, &network, NULL));
    } else {
        assert_ok(tw_network_create(&network, &f->network, NULL));
        assert_ok(tw_network_listen(f->network, &f->listener, NULL));
        assert_ok(tw_network_connect(f->network, NULL, &f->transport, NULL));
    }
    assert_ok(tw_server_listen(f->server, f->listener, NULL));
}

tw_result fixture_open(fixture *f, fixture_desc desc) {
    *f = (fixture){.desc = desc, .schedule = create_schedule(), .random = desc.seed};
    open_server(f);
    open_link(f);

    if (desc.frame_rate == 0) f->desc.frame_rate = f->desc.server.tick_rate;
    f->now_ns = f->next_tick_ns = desc.start_ns;
    f->next_frame_ns = desc.start_ns + 3 * TW_MILLISECOND;

    desc.client.transport = f->transport;
    desc.client.schema = &rink_schema;
    desc.client.prediction.schedule = f->schedule;
    desc.client.prediction.game = f;
    tw_result result = tw_client_create(&desc.client, &f->client, NULL);
    if (result == TW_OK) f->displayed = tw_client_displayed(f->client);
    return result;
}

void fixture_start(fixture *f, fixture_desc desc) {
    fixture_desc quiet = desc;
    quiet.on_tick = quiet.on_frame = NULL;
    quiet.stride_kind = 0;
    assert_ok(fixture_open(f, quiet));
    for (int i = 0; i < 100 && !tw_entity_exists(f->displayed, f->skater); i++) fixture_run(f, 0.1);
    assert_true(tw_entity_exists(f->displayed, f->skater));

    fixture_run(f, 3);
    f->desc.stride_kind = desc.stride_kind;
    f->desc.on_tick = desc.on_tick;
    f->desc.on_frame = desc.on_frame;
}

void fixture_end(fixture *f) {
    tw_client_destroy(f->client);
    tw_transport_destroy(f->transport);
    tw_server_destroy(f->server);
    tw_transport_destroy(f->listener);
    tw_network_destroy(f->network);
    tw_world_destroy(f->world);
    tw_schedule_destroy(f->schedule);
}

static void tick_or_skip(fixture *f) {
    if (f->ticks_to_skip > 0) {
        f->ticks_to_skip--;
        tw_world_set_tick(f->world, tw_world_tick(f->world) + 1);
        tw_server_pump(f->server, f->now_ns);
    } else {
        assert_ok(tw_server_tick(f->server, f->now_ns, NULL));
        f->ticks_to_skip = next_stride(f->desc.stride_kind, &f->random) - 1;
    }
}

/* Does whichever of a tick and a frame comes next, and says whether that was a frame. */
static bool take_turn(fixture *f) {
    if (f->next_tick_ns <= f->next_frame_ns) {
        f->now_ns = f->next_tick_ns;
        f->next_tick_ns += TW_SECOND / f->desc.server.tick_rate;
        if (f->server_paused)
            tw_server_pump(f->server, f->now_ns);
        else if (!f->server_stalled)
            tick_or_skip(f);
        return false;
    }

    f->now_ns = f->next_frame_ns;
    f->next_frame_ns += TW_SECOND / f->desc.frame_rate;
    if (f->client_stalled) return true;

    assert_ok(tw_client_set_input(f->client, RINK_STICK, &f->stick));
    f->stick.fire = f->stick.launch = false;
    tw_client_update(f->client, f->now_ns, NULL);
    if (f->desc.on_frame) f->desc.on_frame(f);
    return true;
}

void fixture_frame(fixture *f) {
    while (!take_turn(f)) continue;
}

void fixture_run(fixture *f, double seconds) {
    for (uint64_t end_ns = f->now_ns + (uint64_t)(seconds * TW_SECOND); f->now_ns < end_ns;)
        fixture_frame(f);
}

void fixture_set_link(const fixture *f, const tw_conditions *up, const tw_conditions *down) {
    assert_ok(tw_transport_set_conditions(f->transport, up, down, NULL));
}

tw_prediction_stats stats_of(const fixture *f) {
    return tw_client_get_prediction_stats(f->client);
}

tw_player_stats server_stats_of(const fixture *f) {
    tw_player_stats stats = {0};
    assert_true(tw_server_get_player_stats(f->server, tw_client_player(f->client), &stats));
    return stats;
}

tw_entity spawn_body(tw_world *world, tw_vec2 at) {
    tw_entity entity = tw_entity_create(world);
    assert_ok(tw_set(world, entity, RINK_BODY, NULL));
    body_of(world, entity)->at = at;
    return entity;
}

rink_body *body_of(const tw_world *world, tw_entity entity) {
    rink_body *body = rink_body_get(world, entity);
    assert_non_null(body);
    return body;
}

uint32_t count_of(const tw_world *world, tw_type_id component) {
    return tw_query_count(world, &(tw_query_desc){.all = {component}});
}
