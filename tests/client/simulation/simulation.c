/* One seed's match: the server, its clients, and what befalls them. */
#include "simulation.h"

#include "base/bytes.h"

#include <tickwire/playback.h>

typedef struct peer {
    viewer viewer;
    tw_transport *transport;
    uint64_t frame_ns, drawn_ns, next_frame_ns, next_click_ns, next_steer_ns;
    uint64_t stalled_until_ns;
    uint32_t clicks, sure_clicks; /* a count, and a bit for each that must reach the server */
    double clicked_at;            /* the predicted tick of the last */
    bool is_uneven;
} peer;

typedef struct match {
    game game;
    uint64_t random; /* apart from the game's */
    tw_server *server;
    tw_network *network;
    tw_transport *listener;
    peer peers[MAX_PLAYERS + 1];
    uint32_t peer_count;
    uint64_t now_ns, next_tick_ns;
    bool is_paused, is_stalled, clicks;
    tw_buffer recording;
} match;

static uint32_t below(match *m, uint32_t limit) {
    return tw_random_below(&m->random, limit);
}

static uint64_t pick_frame_ns(match *m) {
    static const uint32_t rates[] = {12, 20, 30, 30, 45, 59, 60, 60, 75, 144, 240};
    return TW_SECOND / rates[below(m, sizeof rates / sizeof *rates)];
}

static void on_match(void *user, tw_entity stand_in, tw_entity entity) {
    viewer_check_match(user, stand_in, entity);
}

static void connect_peer(match *m, bool is_spectator) {
    peer *p = &m->peers[m->peer_count];
    viewer *v = &p->viewer;
    v->number = is_spectator ? -1 : (int)m->peer_count;
    m->peer_count++;
    p->frame_ns = pick_frame_ns(m);
    p->is_uneven = !m->game.setup.is_punctual && below(m, 2);
    p->next_frame_ns = m->now_ns + below(m, 10) * TW_MILLISECOND;

    assert_ok(tw_network_connect(m->network, NULL, &p->transport, NULL));
    /* A burst of loss is so many packets, and a connect sends one in each round trip. */
    tw_client_desc desc = {p->transport, m->game.schema, .credentials.spectator = is_spectator,
                           .connect_timeout_ms = 30000,
                           .prediction = {m->game.schedule, v, .matched = on_match}};
    assert_ok(tw_client_create(&desc, &v->client, NULL));
    viewer_start(v, &m->game, tw_client_displayed(v->client));
}

/* Notes what is on the screen, for the server to judge the shot against. */
static void click(match *m, peer *p) {
    game *g = &m->game;
    viewer *v = &p->viewer;
    tw_entity own = tw_player_entity(v->displayed, g->players[v->number], g->types.gun);
    if (!own || v->world_number != g->world_number || p->clicks == MAX_SHOTS) return;

    shot *aimed = &g->shots[v->number][p->clicks];
    aimed->guessed = v->guessed;
    aimed->own_x = world_x(g, v->displayed, own);
    aimed->own_is_steady = viewer_is_steady(v, own);
    aimed->target = tw_entity_at(v->displayed, below(m, g->setup.crowd));
    aimed->target_is_steady = aimed->target &&
                              tw_has(v->displayed, aimed->target, g->types.stamp) &&
                              viewer_is_steady(v, aimed->target);
    if (aimed->target_is_steady) aimed->target_x = world_x(g, v->displayed, aimed->target);

    /* Loss may stop the input clock, and presses of one field then count as one. */
    if (p->clicks > 0 && floor(v->predicted) == floor(p->clicked_at) &&
        g->setup.link.loss_percent > 0)
        p->sure_clicks &= ~(1u << (p->clicks - 1));
    p->clicked_at = v->predicted;
    p->sure_clicks |= 1u << p->clicks;
    assert_ok(tw_client_set_input(v->client, g->types.trigger, &(trigger){++p->clicks}));
    p->next_click_ns = m->now_ns + (g->setup.is_punctual ? 90 : 350) * TW_MILLISECOND +
                       below(m, 200) * TW_MILLISECOND;
}

static void steer(match *m, peer *p) {
    game *g = &m->game;
    int number = p->viewer.number;
    bool turns = m->clicks && m->now_ns >= p->next_steer_ns;
    if (turns) {
        g->pads[number].steer = g->pads[number].steer < 0 ? 1 : -1;
        p->next_steer_ns = m->now_ns + (300 + below(m, 2500)) * TW_MILLISECOND;
    }
    if (turns || p->viewer.world_number != g->world_number)
        g->steered[number] = tw_world_tick(g->world);
    assert_ok(tw_client_set_input(p->viewer.client, g->types.pad, &g->pads[number]));
}

static void draw_frame(match *m, peer *p) {
    viewer *v = &p->viewer;
    p->next_frame_ns +=
        p->is_uneven ? p->frame_ns / 2 + below(m, (uint32_t)p->frame_ns) : p->frame_ns;
    if (m->now_ns < p->stalled_until_ns) return;

    if (v->number >= 0) {
        m->game.players[v->number] = tw_client_player(v->client);
        if (m->clicks && m->now_ns >= p->next_click_ns) click(m, p);
        steer(m, p);
        assert_ok(tw_client_set_input(v->client, m->game.types.trigger, NULL));
    }
    tw_error err;
    if (tw_client_update(v->client, m->now_ns, &err) != TW_OK) fail_msg("%s", err.message);
    if (v->number >= 0) m->game.players[v->number] = tw_client_player(v->client);
    tw_prediction_stats stats = tw_client_get_prediction_stats(v->client);
    viewer_check_frame(v, stats.shown_tick, stats.predicted_tick,
                       (double)(m->now_ns - p->drawn_ns) / TW_SECOND * m->game.setup.tick_rate);
    p->drawn_ns = m->now_ns;
}

static void run(match *m, double seconds) {
    for (uint64_t end_ns = m->now_ns + (uint64_t)(seconds * TW_SECOND); m->now_ns < end_ns;) {
        peer *next = NULL;
        m->now_ns = m->next_tick_ns;
        for (peer *p = m->peers; p < m->peers + m->peer_count; p++) {
            if (p->next_frame_ns >= m->now_ns) continue;
            m->now_ns = p->next_frame_ns;
            next = p;
        }

        if (next) {
            draw_frame(m, next);
            continue;
        }
        m->next_tick_ns += TW_SECOND / m->game.setup.tick_rate;
        if (m->is_paused)
            tw_server_pump(m->server, m->now_ns);
        else if (!m->is_stalled)
            assert_ok(tw_server_tick(m->server, m->now_ns, NULL));
    }
}

static void set_links(const match *m, const tw_conditions *up, const tw_conditions *down) {
    for (uint32_t i = 0; i < m->peer_count; i++)
        assert_ok(tw_transport_set_conditions(m->peers[i].transport, up, down, NULL));
}

static bool all_have_the_world(const match *m) {
    for (const peer *p = m->peers; p < m->peers + m->peer_count; p++)
        if (p->viewer.world_number != m->game.world_number) return false;
    return true;
}

/* Clicks wait until the clocks have had their first measurements. */
static void await_world(match *m) {
    m->clicks = false;
    for (int i = 0; i < 300 && !all_have_the_world(m); i++) run(m, 0.05);
    assert_true(all_have_the_world(m));
    run(m, 0.5 + m->game.setup.link.latency_ms / 1000);
    m->clicks = true;
}

static void change_world(match *m) {
    tw_world *old = m->game.world;
    game_new_world(&m->game);
    assert_ok(tw_server_set_world(m->server, m->game.world, NULL, 0, NULL));
    tw_world_destroy(old);
    for (uint32_t i = 0; i < m->game.setup.players; i++)
        m->peers[i].sure_clicks &= m->game.fired[i];
    m->game.seen->worlds++;
    await_world(m);
}

static void suffer_outage(match *m) {
    tw_conditions blackout = m->game.setup.link;
    blackout.loss_percent = 100;
    double seconds = 0.1 + below(m, 8) * 0.1;
    uint32_t kind = below(m, 4);
    if (kind < 2) set_links(m, kind ? &blackout : NULL, kind ? NULL : &blackout);
    if (kind == 2) m->peers[0].stalled_until_ns = m->now_ns + (uint64_t)(seconds * TW_SECOND);
    m->is_stalled = kind == 3;
    run(m, seconds);
    m->is_stalled = false;
    set_links(m, &m->game.setup.link, &m->game.setup.link);
}

/* Presses of one field during a pause count as one, so there are none. */
static void pause_server(match *m, double seconds) {
    m->clicks = false;
    m->is_paused = true;
    run(m, seconds);
}

static void play(match *m) {
    const setup *s = &m->game.setup;
    await_world(m);
    for (uint64_t end_ns = m->now_ns + (uint64_t)(s->seconds * TW_SECOND); m->now_ns < end_ns;) {
        run(m, 0.4 + below(m, 6) * 0.1);
        uint32_t kind = below(m, 12);
        if (kind == 0) change_world(m);
        if (kind > 7 && s->has_outages) suffer_outage(m);
        if (kind != 1) continue;

        pause_server(m, 0.1 + below(m, 5) * 0.2);
        m->is_paused = false;
        uint64_t inputs[MAX_PLAYERS];
        for (uint32_t i = 0; i < s->players; i++)
            inputs[i] = tw_client_get_stats(m->peers[i].viewer.client).inputs_sent;
        for (uint32_t i = 0; i < s->players; i++)
            while (tw_client_get_stats(m->peers[i].viewer.client).inputs_sent <
                   inputs[i] + s->tick_rate / 4)
                run(m, 0.02);
        m->clicks = true;
    }
}

/* The link comes right and the server pauses. Then everything must have come. */
static void come_to_rest(match *m) {
    const setup *s = &m->game.setup;
    m->clicks = false;
    m->game.is_quiet = true;
    set_links(m, &(tw_conditions){.latency_ms = s->link.latency_ms},
              &(tw_conditions){.latency_ms = s->link.latency_ms});
    run(m, (s->is_punctual ? 0.7 : 1.2) + s->link.latency_ms / 1000);
    pause_server(m, 0.3 + s->link.latency_ms / 1000);
    /* Little is left to happen, so frames may be few. */
    for (peer *p = m->peers; p < m->peers + m->peer_count; p++) p->frame_ns = TW_SECOND / 12;
    run(m, (s->is_punctual ? 1 : 3) + s->link.latency_ms / 1000);

    for (const peer *p = m->peers; p < m->peers + m->peer_count; p++) {
        viewer_check_rest(&p->viewer, s->is_punctual);
        viewer_check_events(&p->viewer);
        /* A burst of loss may last for longer than the server waits for a press. */
        bool has_bursts = s->link.burst_length > 0 && s->link.loss_percent > 0;
        if (p->viewer.number >= 0 && !s->has_outages && !has_bursts)
            assert_int_equal(p->sure_clicks & ~m->game.fired[p->viewer.number], 0);
    }
}

static size_t write_recording(void *user, const void *bytes, size_t size) {
    tw_put_bytes(user, bytes, size);
    return size;
}

static void play_back(match *m) {
    game *g = &m->game;
    tw_replay *replay;
    tw_playback *playback;
    tw_replay_desc desc = {
        .bytes = m->recording.data, .size = m->recording.size, .schema = g->schema};
    assert_ok(tw_replay_open(&desc, &replay, NULL));
    assert_ok(tw_playback_create(replay, NULL, &playback, NULL));

    viewer *v = calloc(1, sizeof *v);
    assert_non_null(v);
    v->number = -1;
    viewer_start(v, g, tw_playback_displayed(playback));
    double step = (double)pick_frame_ns(m) / TW_SECOND * g->setup.tick_rate;
    double tick = (double)tw_replay_get_info(replay)->first_tick;
    for (tw_result result = TW_OK; result == TW_OK; tick += step) {
        result = tw_playback_show(playback, tick, NULL);
        viewer_check_frame(v, fmin(tick, (double)tw_world_tick(g->world)), 0, step);
    }
    viewer_check_events(v);
    g->seen->played++;

    tw_playback_destroy(playback);
    tw_replay_close(replay);
    free(v);
}

void simulate(uint64_t seed, coverage *seen) {
    match *m = calloc(1, sizeof *m);
    assert_non_null(m);
    game_start(&m->game, seed, seen);
    const setup *s = &m->game.setup;
    m->random = ~seed;

    tw_server_desc desc = {m->game.world,
                           m->game.schedule,
                           .tick_rate = s->tick_rate,
                           .send_rate = s->send_rate,
                           .budget = s->budget,
                           .history_ms = HISTORY_MS,
                           .admission.allow_spectators = true,
                           .interest.prediction_radius = s->prediction_radius};
    assert_ok(tw_server_create(&desc, &m->server, NULL));
    assert_ok(tw_network_create(&(tw_network_desc){.seed = seed, .conditions = s->link},
                                &m->network, NULL));
    assert_ok(tw_network_listen(m->network, &m->listener, NULL));
    assert_ok(tw_server_listen(m->server, m->listener, NULL));
    tw_recorder_desc recorder = {
        .sink = {write_recording, &m->recording}, .wait_for_disk = true, .timeout_ms = 60000};
    if (s->records) assert_ok(tw_server_record(m->server, &recorder, NULL));

    /* No event is emitted before everybody has been admitted. */
    m->game.is_quiet = true;
    for (uint32_t i = 0; i < s->players + s->has_spectator; i++) connect_peer(m, i == s->players);
    for (int i = 0; i < 300 && tw_server_player_count(m->server) < m->peer_count; i++) run(m, 0.05);
    m->game.is_quiet = false;
    play(m);
    come_to_rest(m);
    assert_ok(tw_server_stop_recording(m->server, NULL));
    if (s->records) play_back(m);

    for (peer *p = m->peers; p < m->peers + m->peer_count; p++) {
        tw_client_destroy(p->viewer.client);
        tw_transport_destroy(p->transport);
    }
    tw_server_destroy(m->server);
    tw_transport_destroy(m->listener);
    tw_network_destroy(m->network);
    tw_buffer_free(&m->recording);
    game_end(&m->game);
    free(m);
}
