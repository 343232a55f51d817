#include "match.h"

static void play(const tw_step *step) {
    match *m = step->game;
    tw_world *world = step->world;
    for (uint32_t i = 0; i < tw_player_count(world); i++) {
        const tw_player_info *player = tw_player_at(world, i);
        m->joins += player->joined;
        m->leaves += player->left;

        const yard_controls *controls = yard_controls_of(world, player->id);
        if (!controls) continue;
        m->jumps += controls->jump;
        tw_query own =
            tw_query_begin(world, &(tw_query_desc){.all = {YARD_BODY}, .owner = player->id});
        while (tw_query_next(&own)) yard_body_of(&own)->at.x += (float)controls->walk;
    }

    tw_event event;
    for (uint32_t cursor = 0; tw_event_next(world, 0, &cursor, &event);) {
        if (!event.sender) continue;
        m->last_sender = event.sender;
        m->waves += event.type == YARD_WAVE;
        m->chats += event.type == YARD_CHAT;
        if (event.type == YARD_CHAT)
            tw_copy_text(m->last_chat, sizeof m->last_chat, yard_chat_from(&event)->text);
    }
}

static void note_ending(void *game, tw_player player, const tw_ending *ending) {
    (void)player;
    ((match *)game)->last_ending = *ending;
}

tw_world *new_world(void) {
    tw_world *world;
    assert_ok(tw_world_create(&(tw_world_desc){.schema = &yard_schema}, &world, NULL));
    return world;
}

match *match_create(tw_server_desc desc) {
    match *m = calloc(1, sizeof *m);
    assert_non_null(m);
    m->now_ns = TW_SECOND;
    m->world = desc.world ? desc.world : new_world();
    assert_ok(tw_schedule_create(NULL, &m->schedule, NULL));
    assert_ok(tw_schedule_add(m->schedule, &(tw_system_desc){.name = "play", .run = play}, NULL));

    desc.world = m->world;
    desc.schedule = m->schedule;
    desc.game = m;
    desc.logger = log_collector(&m->log);
    if (!desc.ended) desc.ended = note_ending;
    assert_ok(tw_server_create(&desc, &m->server, NULL));
    return m;
}

match *match_start(tw_server_desc desc, tw_conditions conditions) {
    match *m = match_create(desc);
    tw_network_desc network = {.seed = 1, .conditions = conditions};
    assert_ok(tw_network_create(&network, &m->network, NULL));
    assert_ok(tw_network_listen(m->network, &m->listener, NULL));
    assert_ok(tw_server_listen(m->server, m->listener, NULL));
    return m;
}

void match_end(match *m) {
    for (guest *g = m->guests; g < m->guests + m->guest_count; g++) {
        tw_client_destroy(g->client);
        tw_transport_destroy(g->transport);
    }
    tw_server_destroy(m->server);
    tw_transport_destroy(m->listener);
    tw_network_destroy(m->network);
    tw_schedule_destroy(m->schedule);
    tw_world_destroy(m->world);
    free(m);
}

static void count_comings_and_goings(void *user, const tw_observation *seen) {
    guest *g = user;
    if (seen->what == TW_ON_SPAWN)
        g->spawns++;
    else if (seen->reason == TW_DESPAWN_LEFT_VIEW)
        g->left_view++;
    else
        g->destroyed++;
}

guest *match_connect(match *m, tw_client_desc desc) {
    assert_true(m->guest_count < MAX_GUESTS);
    guest *g = &m->guests[m->guest_count++];
    if (!desc.transport) assert_ok(tw_network_connect(m->network, NULL, &desc.transport, NULL));
    g->transport = desc.transport;
    assert_ok(tw_client_create(&desc, &g->client, NULL));

    tw_observer_desc observer = {
        .on = TW_ON_SPAWN | TW_ON_DESPAWN, .call = count_comings_and_goings, .user = g};
    if (desc.schema) assert_ok(tw_observer_add(mirror_of(g), &observer, NULL));
    return g;
}

guest *match_join(match *m, tw_client_desc desc) {
    desc.schema = &yard_schema;
    guest *g = match_connect(m, desc);
    match_run_until_playing(m, g);
    return g;
}

static void note_event(guest *g, const tw_event *event) {
    heard_event heard = {.type = event->type, .tick = event->tick};
    if (event->type == YARD_SPARK) heard.number = yard_spark_from(event)->number;
    if (event->type == YARD_KILL) {
        heard.number = yard_kill_from(event)->number;
        heard.victim = yard_kill_from(event)->victim;
    }
    if (g->heard_count < MAX_HEARD) g->heard[g->heard_count] = heard;
    g->heard_count++;
}

void guest_update(guest *g, uint64_t now_ns) {
    tw_client_update(g->client, now_ns, NULL);
    for (tw_notice notice; tw_client_poll(g->client, &notice);) {
        g->connections += notice.kind == TW_NOTICE_CONNECTED;
        g->levels += notice.kind == TW_NOTICE_LEVEL;
        g->ticks += notice.kind == TW_NOTICE_TICK;
        g->complete_ticks += notice.kind == TW_NOTICE_TICK && notice.complete;
        g->endings += notice.kind == TW_NOTICE_ENDED;
        if (notice.kind == TW_NOTICE_EVENT) note_event(g, &notice.event);
    }
}

void match_run(match *m, uint32_t ticks) {
    for (uint32_t i = 0; i < ticks; i++) {
        m->now_ns += TICK_NS;
        assert_ok(tw_server_tick(m->server, m->now_ns, NULL));
        for (guest *g = m->guests; g < m->guests + m->guest_count; g++)
            if (!g->stalled) guest_update(g, m->now_ns);
    }
}

void match_run_until_playing(match *m, const guest *g) {
    uint32_t ticks_before = g->ticks;
    for (uint32_t i = 0; i < 60 * SECOND && !g->endings; i++) {
        match_run(m, 1);
        if (g->ticks > ticks_before && tw_client_get_state(g->client) == TW_CLIENT_PLAYING &&
            stats_of(m, g).state == TW_PLAYER_PLAYING)
            return;
    }
    fail_msg("the client never played: %s", tw_client_ending(g->client)->message);
}

const tw_ending *match_run_until_ended(match *m, const guest *g) {
    for (uint32_t i = 0; i < 60 * SECOND && !g->endings; i++) match_run(m, 1);
    assert_int_equal(g->endings, 1);
    return tw_client_ending(g->client);
}

void guest_set_link(const guest *g, tw_conditions conditions) {
    assert_ok(tw_transport_set_conditions(g->transport, &conditions, &conditions, NULL));
}

tw_world *mirror_of(const guest *g) {
    return tw_client_mirror(g->client);
}

tw_player player_of(const guest *g) {
    return tw_client_player(g->client);
}

bool guest_has(const guest *g, tw_entity entity) {
    return tw_entity_exists(mirror_of(g), entity);
}

tw_player_stats stats_of(const match *m, const guest *g) {
    tw_player_stats stats = {0};
    assert_true(tw_server_get_player_stats(m->server, player_of(g), &stats));
    return stats;
}

tw_entity spawn_body(tw_world *world, float x, float y) {
    tw_entity entity = tw_entity_create(world);
    move_body(world, entity, x, y);
    return entity;
}

tw_entity spawn_avatar(match *m, const guest *g, float x, float y) {
    tw_entity entity = spawn_body(m->world, x, y);
    assert_ok(tw_set(m->world, entity, YARD_STRIDE, NULL));
    assert_ok(tw_entity_set_owner(m->world, entity, player_of(g)));
    return entity;
}

void move_body(tw_world *world, tw_entity entity, float x, float y) {
    assert_ok(yard_body_set(world, entity, (yard_body){{x, y}}));
}

void spawn_noise(tw_world *world, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        assert_ok(tw_set(world, tw_entity_create(world), YARD_NOISE, NULL));
}

void stir_noise(tw_world *world, uint64_t *random) {
    tw_query all = tw_query_begin(world, &(tw_query_desc){.all = {YARD_NOISE}});
    while (tw_query_next(&all))
        for (size_t i = 0; i < 4; i++)
            yard_noise_of(&all)->words[i] = (uint32_t)tw_random_next(random);
}

static bool same_component(const tw_world *world, const tw_world *mirror, tw_entity entity,
                           tw_type_id id) {
    const void *ours = tw_get(world, entity, id), *theirs = tw_get(mirror, entity, id);
    if (!ours || !theirs) return ours == theirs;
    return memcmp(ours, theirs, tw_schema_type(&yard_schema, id)->size) == 0;
}

bool mirror_is_right(const match *m, const guest *g) {
    const tw_world *mirror = mirror_of(g);
    uint32_t seen = 0;
    tw_query all = tw_query_begin(m->world, &(tw_query_desc){0});
    while (tw_query_next(&all)) {
        if (!tw_server_sees(m->server, player_of(g), all.entity)) continue;
        seen++;
        if (!guest_has(g, all.entity) || !same_component(m->world, mirror, all.entity, YARD_BODY) ||
            !same_component(m->world, mirror, all.entity, YARD_HEALTH) ||
            !same_component(m->world, mirror, all.entity, YARD_NOISE))
            return false;
    }
    return seen == tw_entity_count(mirror);
}
