#include "fixture.h"

static void play(const tw_step *step) {
    server_fixture *f = step->game;
    tw_world *world = step->world;
    for (uint32_t i = 0; i < tw_player_count(world); i++) {
        const tw_player_info *player = tw_player_at(world, i);
        f->joins += player->joined;
        f->leaves += player->left;

        const yard_controls *controls = yard_controls_of(world, player->id);
        if (!controls) continue;
        f->jumps += controls->jump;
        tw_query own =
            tw_query_begin(world, &(tw_query_desc){.all = {YARD_BODY}, .owner = player->id});
        while (tw_query_next(&own)) yard_body_of(&own)->at.x += (float)controls->walk;
    }

    tw_event event;
    for (uint32_t cursor = 0; tw_event_next(world, 0, &cursor, &event);) {
        if (!event.sender) continue;
        f->last_sender = event.sender;
        f->waves += event.type == YARD_WAVE;
        f->chats += event.type == YARD_CHAT;
        if (event.type == YARD_CHAT)
            tw_copy_text(f->last_chat, sizeof f->last_chat, yard_chat_from(&event)->text);
    }
}

static void note_ending(void *game, tw_player player, const tw_ending *ending) {
    (void)player;
    ((server_fixture *)game)->last_ending = *ending;
}

tw_world *new_world(void) {
    tw_world *world;
    assert_ok(tw_world_create(&(tw_world_desc){.schema = &yard_schema}, &world, NULL));
    return world;
}

server_fixture *fixture_create(tw_server_desc desc) {
    server_fixture *f = calloc(1, sizeof *f);
    assert_non_null(f);
    f->now_ns = TW_SECOND;
    f->world = desc.world ? desc.world : new_world();
    assert_ok(tw_schedule_create(NULL, &f->schedule, NULL));
    assert_ok(tw_schedule_add(f->schedule, &(tw_system_desc){.name = "play", .run = play}, NULL));

    desc.world = f->world;
    desc.schedule = f->schedule;
    desc.game = f;
    desc.logger = log_collector(&f->log);
    if (!desc.ended) desc.ended = note_ending;
    assert_ok(tw_server_create(&desc, &f->server, NULL));
    return f;
}

server_fixture *fixture_start(tw_server_desc desc, tw_conditions conditions) {
    server_fixture *f = fixture_create(desc);
    tw_network_desc network = {.seed = 1, .conditions = conditions};
    assert_ok(tw_network_create(&network, &f->network, NULL));
    assert_ok(tw_network_listen(f->network, &f->listener, NULL));
    assert_ok(tw_server_listen(f->server, f->listener, NULL));
    return f;
}

void fixture_destroy(server_fixture *f) {
    for (test_client *c = f->clients; c < f->clients + f->client_count; c++) {
        tw_client_destroy(c->client);
        tw_transport_destroy(c->transport);
    }
    tw_server_destroy(f->server);
    tw_transport_destroy(f->listener);
    tw_network_destroy(f->network);
    tw_schedule_destroy(f->schedule);
    tw_world_destroy(f->world);
    free(f);
}

static void count_comings_and_goings(void *user, const tw_observation *seen) {
    test_client *c = user;
    if (seen->what == TW_ON_SPAWN)
        c->spawns++;
    else if (seen->reason == TW_DESPAWN_LEFT_VIEW)
        c->left_view++;
    else
        c->destroyed++;
}

test_client *fixture_connect(server_fixture *f, tw_client_desc desc) {
    assert_true(f->client_count < MAX_CLIENTS);
    test_client *c = &f->clients[f->client_count++];
    if (!desc.transport) assert_ok(tw_network_connect(f->network, NULL, &desc.transport, NULL));
    c->transport = desc.transport;
    assert_ok(tw_client_create(&desc, &c->client, NULL));

    tw_observer_desc observer = {
        .on = TW_ON_SPAWN | TW_ON_DESPAWN, .call = count_comings_and_goings, .user = c};
    if (desc.schema) assert_ok(tw_observer_add(mirror_of(c), &observer, NULL));
    return c;
}

test_client *fixture_join(server_fixture *f, tw_client_desc desc) {
    desc.schema = &yard_schema;
    test_client *c = fixture_connect(f, desc);
    fixture_run_until_playing(f, c);
    return c;
}

static void note_event(test_client *c, const tw_event *event) {
    received_event noted = {.type = event->type, .tick = event->tick};
    noted.is_private = event->audience.reach == TW_REACH_PLAYER;
    const yard_voice *voice = yard_voice_from(event);
    if (voice) c->voice_bytes[voice->number % MAX_SPEAKERS] += (uint32_t)strlen(voice->opus);
    if (voice) noted.number = voice->number;
    if (event->type == YARD_SPARK) noted.number = yard_spark_from(event)->number;
    if (event->type == YARD_KILL) {
        noted.number = yard_kill_from(event)->number;
        noted.victim = yard_kill_from(event)->victim;
    }
    if (c->event_count < MAX_EVENTS) c->events[c->event_count] = noted;
    c->event_count++;
}

void client_update(test_client *c, uint64_t now_ns) {
    tw_client_update(c->client, now_ns, NULL);
    for (tw_notice notice; tw_client_poll(c->client, &notice);) {
        c->connections += notice.kind == TW_NOTICE_CONNECTED;
        c->levels += notice.kind == TW_NOTICE_LEVEL;
        c->ticks += notice.kind == TW_NOTICE_TICK;
        c->complete_ticks += notice.kind == TW_NOTICE_TICK && notice.complete;
        c->endings += notice.kind == TW_NOTICE_ENDED;
        if (notice.kind == TW_NOTICE_EVENT) note_event(c, &notice.event);
    }
}

void fixture_run(server_fixture *f, uint32_t ticks) {
    for (uint32_t i = 0; i < ticks; i++) {
        f->now_ns += TICK_NS;
        assert_ok(tw_server_tick(f->server, f->now_ns, NULL));
        for (test_client *c = f->clients; c < f->clients + f->client_count; c++)
            if (!c->stalled) client_update(c, f->now_ns);
    }
}

void fixture_run_until_playing(server_fixture *f, const test_client *c) {
    uint32_t ticks_before = c->ticks;
    for (uint32_t i = 0; i < 60 * SECOND && !c->endings; i++) {
        fixture_run(f, 1);
        if (c->ticks > ticks_before && tw_client_get_state(c->client) == TW_CLIENT_PLAYING &&
            stats_of(f, c).state == TW_PLAYER_PLAYING)
            return;
    }
    fail_msg("the client never played: %s", tw_client_ending(c->client)->message);
}

const tw_ending *fixture_run_until_ended(server_fixture *f, const test_client *c) {
    for (uint32_t i = 0; i < 60 * SECOND && !c->endings; i++) fixture_run(f, 1);
    assert_int_equal(c->endings, 1);
    return tw_client_ending(c->client);
}

void client_set_link(const test_client *c, tw_conditions conditions) {
    assert_ok(tw_transport_set_conditions(c->transport, &conditions, &conditions, NULL));
}

tw_world *mirror_of(const test_client *c) {
    return tw_client_mirror(c->client);
}

tw_player player_of(const test_client *c) {
    return tw_client_player(c->client);
}

bool client_has(const test_client *c, tw_entity entity) {
    return tw_entity_exists(mirror_of(c), entity);
}

tw_player_stats stats_of(const server_fixture *f, const test_client *c) {
    tw_player_stats stats = {0};
    assert_true(tw_server_get_player_stats(f->server, player_of(c), &stats));
    return stats;
}

tw_entity spawn_body(tw_world *world, float x, float y) {
    tw_entity entity = tw_entity_create(world);
    move_body(world, entity, x, y);
    return entity;
}

tw_entity spawn_avatar(server_fixture *f, const test_client *c, float x, float y) {
    tw_entity entity = spawn_body(f->world, x, y);
    assert_ok(tw_set(f->world, entity, YARD_STRIDE, NULL));
    assert_ok(tw_entity_set_owner(f->world, entity, player_of(c)));
    return entity;
}

void move_body(tw_world *world, tw_entity entity, float x, float y) {
    assert_ok(yard_body_set(world, entity, (yard_body){{x, y}}));
}

void spawn_noise(tw_world *world, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        assert_ok(tw_set(world, tw_entity_create(world), YARD_NOISE, NULL));
}

void randomize_noise(tw_world *world, uint64_t *random) {
    tw_query all = tw_query_begin(world, &(tw_query_desc){.all = {YARD_NOISE}});
    while (tw_query_next(&all))
        for (size_t i = 0; i < 4; i++)
            yard_noise_of(&all)->words[i] = (uint32_t)tw_random_next(random);
}

void emit_voice(tw_world *world, uint16_t number, size_t bytes, tw_audience to) {
    yard_voice voice = {.number = number};
    memset(voice.opus, 'a', bytes);
    assert_ok(yard_voice_emit(world, voice, to));
}

void run_noisily(server_fixture *f, uint32_t ticks) {
    uint64_t random = tw_world_tick(f->world);
    for (uint32_t i = 0; i < ticks; i++) {
        randomize_noise(f->world, &random);
        fixture_run(f, 1);
    }
}

uint64_t bytes_per_second(server_fixture *f, const test_client *c, uint32_t seconds) {
    uint64_t before = stats_of(f, c).wire_bytes_sent;
    run_noisily(f, seconds * SECOND);
    return (stats_of(f, c).wire_bytes_sent - before) / seconds;
}

static bool same_component(const tw_world *world, const tw_world *mirror, tw_entity entity,
                           tw_type_id id) {
    const void *ours = tw_get(world, entity, id), *theirs = tw_get(mirror, entity, id);
    if (!ours || !theirs) return ours == theirs;
    return memcmp(ours, theirs, tw_schema_type(&yard_schema, id)->size) == 0;
}

bool mirror_is_right(const server_fixture *f, const test_client *c) {
    const tw_world *mirror = mirror_of(c);
    uint32_t seen = 0;
    tw_query all = tw_query_begin(f->world, &(tw_query_desc){0});
    while (tw_query_next(&all)) {
        if (!tw_server_sees(f->server, player_of(c), all.entity)) continue;
        seen++;
        if (!client_has(c, all.entity) ||
            !same_component(f->world, mirror, all.entity, YARD_BODY) ||
            !same_component(f->world, mirror, all.entity, YARD_HEALTH) ||
            !same_component(f->world, mirror, all.entity, YARD_NOISE))
            return false;
    }
    return seen == tw_entity_count(mirror);
}
