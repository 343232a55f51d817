#include "bout.h"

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
        rink_bang_emit(world, (rink_bang){rocket, --launcher->rockets}, tw_to_everyone());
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
    bout *b = step->game;
    const tw_player_info *player = tw_player_at(step->world, 0);
    if (player && player->joined) {
        b->skater = spawn_body(step->world, START);
        assert_ok(tw_set(step->world, b->skater, RINK_SKATES, NULL));
        assert_ok(tw_set(step->world, b->skater, RINK_LAUNCHER, NULL));
        assert_ok(tw_set(step->world, b->skater, RINK_HEALTH, NULL));
        assert_ok(tw_entity_set_owner(step->world, b->skater, player->id));
    }
    if (b->desc.on_tick) b->desc.on_tick(b);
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

void wander(bout *b) {
    if (tw_random_below(&b->random, b->desc.frame_rate / 4) != 0) return;
    b->stick.x = (int8_t)((int)tw_random_below(&b->random, 3) - 1);
    b->stick.y = (int8_t)((int)tw_random_below(&b->random, 3) - 1);
    b->stick.aim = tw_random_between(&b->random, -TW_PI, TW_PI);
}

void wound(bout *b) {
    rink_health_get(b->world, b->skater)->hp++;
}

void stir_crowd(bout *b) {
    tw_query q = tw_query_begin(b->world, &(tw_query_desc){.all = {RINK_GAUGE}});
    while (tw_query_next(&q)) rink_gauge_of(&q)->depth = (double)tw_random_next(&b->random);
}

/* ---- The bout ---- */

static void open_server(bout *b) {
    assert_ok(tw_world_create(&(tw_world_desc){.schema = &rink_schema}, &b->world, NULL));
    tw_world_set_tick(b->world, b->desc.start_tick);

    tw_server_desc *server = &b->desc.server;
    server->world = b->world;
    server->schedule = b->schedule;
    server->game = b;
    if (server->tick_rate == 0) server->tick_rate = RATE;
    assert_ok(tw_server_create(server, &b->server, NULL));
}

static void open_link(bout *b) {
    tw_network_desc network = {.seed = b->desc.seed, .conditions = b->desc.link};
    if (b->desc.over_enet) {
        assert_ok(tw_enet_listen(&(tw_enet_desc){.address = "127.0.0.1:0"}, &b->listener, NULL));
        tw_enet_desc dial = {.address = b->listener->name};
        assert_ok(tw_enet_connect(&dial, &b->transport, NULL));
        assert_ok(tw_transport_worsen(&b->transport, &network, NULL));
    } else {
        assert_ok(tw_network_create(&network, &b->network, NULL));
        assert_ok(tw_network_listen(b->network, &b->listener, NULL));
        assert_ok(tw_network_connect(b->network, NULL, &b->transport, NULL));
    }
    assert_ok(tw_server_listen(b->server, b->listener, NULL));
}

tw_result bout_open(bout *b, bout_desc desc) {
    *b = (bout){.desc = desc, .schedule = create_schedule(), .random = desc.seed};
    open_server(b);
    open_link(b);

    if (desc.frame_rate == 0) b->desc.frame_rate = b->desc.server.tick_rate;
    b->now_ns = b->next_tick_ns = desc.start_ns;
    b->next_frame_ns = desc.start_ns + 3 * TW_MILLISECOND;

    desc.client.transport = b->transport;
    desc.client.schema = &rink_schema;
    desc.client.prediction.schedule = b->schedule;
    desc.client.prediction.game = b;
    tw_result result = tw_client_create(&desc.client, &b->client, NULL);
    if (result == TW_OK) b->displayed = tw_client_displayed(b->client);
    return result;
}

void bout_start(bout *b, bout_desc desc) {
    bout_desc quiet = desc;
    quiet.on_tick = quiet.on_frame = NULL;
    quiet.stride_kind = 0;
    assert_ok(bout_open(b, quiet));
    for (int i = 0; i < 100 && !tw_entity_exists(b->displayed, b->skater); i++) bout_run(b, 0.1);
    assert_true(tw_entity_exists(b->displayed, b->skater));

    bout_run(b, 3);
    b->desc.stride_kind = desc.stride_kind;
    b->desc.on_tick = desc.on_tick;
    b->desc.on_frame = desc.on_frame;
}

void bout_end(bout *b) {
    tw_client_destroy(b->client);
    tw_transport_destroy(b->transport);
    tw_server_destroy(b->server);
    tw_transport_destroy(b->listener);
    tw_network_destroy(b->network);
    tw_world_destroy(b->world);
    tw_schedule_destroy(b->schedule);
}

static void tick_or_skip(bout *b) {
    if (b->ticks_to_skip > 0) {
        b->ticks_to_skip--;
        tw_world_set_tick(b->world, tw_world_tick(b->world) + 1);
        tw_server_pump(b->server, b->now_ns);
    } else {
        assert_ok(tw_server_tick(b->server, b->now_ns, NULL));
        b->ticks_to_skip = next_stride(b->desc.stride_kind, &b->random) - 1;
    }
}

/* Does whichever of a tick and a frame comes next, and says whether that was a frame. */
static bool take_turn(bout *b) {
    if (b->next_tick_ns <= b->next_frame_ns) {
        b->now_ns = b->next_tick_ns;
        b->next_tick_ns += TW_SECOND / b->desc.server.tick_rate;
        if (!b->server_stalled) tick_or_skip(b);
        return false;
    }

    b->now_ns = b->next_frame_ns;
    b->next_frame_ns += TW_SECOND / b->desc.frame_rate;
    if (b->client_stalled) return true;

    assert_ok(tw_client_set_input(b->client, RINK_STICK, &b->stick));
    b->stick.fire = b->stick.launch = false;
    tw_client_update(b->client, b->now_ns, NULL);
    if (b->desc.on_frame) b->desc.on_frame(b);
    return true;
}

void bout_frame(bout *b) {
    while (!take_turn(b)) continue;
}

void bout_run(bout *b, double seconds) {
    for (uint64_t end_ns = b->now_ns + (uint64_t)(seconds * TW_SECOND); b->now_ns < end_ns;)
        bout_frame(b);
}

void bout_set_link(const bout *b, const tw_conditions *up, const tw_conditions *down) {
    assert_ok(tw_transport_set_conditions(b->transport, up, down, NULL));
}

tw_prediction_stats stats_of(const bout *b) {
    return tw_client_get_prediction_stats(b->client);
}

tw_player_stats server_stats_of(const bout *b) {
    tw_player_stats stats = {0};
    assert_true(tw_server_get_player_stats(b->server, tw_client_player(b->client), &stats));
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
