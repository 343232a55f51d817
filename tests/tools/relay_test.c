/* The relay, in simulated time and then over UDP. */
#include "relay.h"

#include "shell.h"
#include "squad_match.h"

#include <signal.h>

enum { WALKERS = 6, VIEWERS = 200, ROUND_TICK = 4 * SQUAD_RATE, WHISPER = 0 };

static uint32_t walkers = WALKERS;

static float x_at(tw_tick tick, tw_entity entity) {
    return (float)((tick + 7 * tw_entity_index(entity)) % 4000);
}

static void play(const tw_step *step) {
    tw_world *world = step->world;
    tw_tick tick = tw_world_tick(world);
    while (tw_entity_count(world) < walkers) {
        tw_entity entity = tw_entity_create(world);
        assert_ok(squad_kit_set(world, entity, (squad_kit){1, 2, 3}));
        assert_ok(squad_wallet_set(world, entity, (squad_wallet){4}));
        assert_ok(tw_entity_set_owner(world, entity, 1000));
    }
    static uint64_t random;
    for (tw_entity entity = 0; (entity = tw_entity_next(world, entity));) {
        assert_ok(squad_place_set(world, entity, (squad_place){{x_at(tick, entity), 0}}));
        uint64_t noise = tw_random_next(&random);
        assert_ok(squad_noise_set(world, entity,
                                  (squad_noise){(uint32_t)noise, (uint32_t)(noise >> 32)}));
    }

    const tw_server *server = tw_world_server(world);
    assert_ok(squad_note_emit(world, (squad_note){(uint32_t)tick, 0}, tw_to_everyone()));
    for (uint32_t i = 0; i < tw_server_player_count(server); i++)
        assert_ok(squad_note_emit(world, (squad_note){WHISPER, 0},
                                  tw_to_player(tw_server_player_at(server, i))));
}

typedef struct hop {
    tw_network *network; /* of its viewers */
    relay_desc desc;
    match_relay *relay;
    relay_state state;
} hop;

static hop start_hop(tw_network *upstream, relay_desc desc) {
    hop started = {.desc = desc};
    started.desc.upstream.credentials.spectator = true;
    started.desc.broadcast.max_clients = VIEWERS + 1;
    if (!desc.buffer_bytes) started.desc.buffer_bytes = 16 << 20;
    assert_ok(
        tw_network_create(&(tw_network_desc){.conditions.latency_ms = 40}, &started.network, NULL));
    assert_ok(tw_network_listen(started.network, &started.desc.listener, NULL));
    assert_ok(tw_network_connect(upstream, NULL, &started.desc.upstream.transport, NULL));
    assert_ok(relay_create(&started.desc, &started.relay, NULL));
    return started;
}

static tw_result end_hop(hop *ended, tw_error *err) {
    tw_result result = relay_result(ended->relay, err);
    relay_destroy(ended->relay);
    tw_transport_destroy(ended->desc.upstream.transport);
    tw_transport_destroy(ended->desc.listener);
    tw_network_destroy(ended->network);
    return result;
}

typedef struct viewer {
    squad_client link;
    uint32_t delay_seconds;
    bool owner_data;
    tw_tick first_tick, last_tick, last_note;
    uint32_t ticks, levels;
} viewer;

static viewer watch(const hop *from, uint32_t delay_seconds, bool spectator) {
    const tw_client_desc desc = {.game_version = "1.2", .credentials.spectator = spectator};
    return (viewer){.link = squad_join(from->network, desc),
                    .delay_seconds = delay_seconds,
                    .owner_data = from->desc.owner_data && spectator};
}

static void check_mirror(const viewer *self) {
    const tw_world *mirror = tw_client_mirror(self->link.client);
    assert_int_equal(tw_entity_count(mirror), walkers);
    for (tw_entity entity = 0; (entity = tw_entity_next(mirror, entity));) {
        assert_true(squad_place_get(mirror, entity)->at.x == x_at(tw_world_tick(mirror), entity));
        const squad_kit *kit = squad_kit_get(mirror, entity);
        assert_int_equal(kit->shown + kit->ammo + kit->plan, self->owner_data ? 6 : 1);
        assert_int_equal(squad_wallet_get(mirror, entity) != NULL, self->owner_data);
    }
}

/* `now` counts the server's tick periods. */
static void update_viewer(viewer *self, tw_tick now, uint64_t now_ns) {
    if (!self->link.client) return;
    tw_client_update(self->link.client, now_ns, NULL);

    tw_tick delay = (tw_tick)self->delay_seconds * SQUAD_RATE;
    for (tw_notice notice; tw_client_poll(self->link.client, &notice);) {
        if (notice.kind == TW_NOTICE_LEVEL) {
            assert_true(now > delay + (notice.level_size > 0 ? ROUND_TICK - 1 : 0));
            self->levels++;
        } else if (notice.kind == TW_NOTICE_EVENT) {
            uint32_t serial = squad_note_from(&notice.event)->serial;
            assert_true(serial != WHISPER && serial + delay <= now);
            assert_true(!self->last_note || serial == self->last_note + 1);
            self->last_note = serial;
        } else if (notice.kind == TW_NOTICE_TICK) {
            assert_in_range(now - notice.tick, delay, delay + SQUAD_RATE);
            if (notice.complete &&
                notice.tick == tw_world_tick(tw_client_mirror(self->link.client)))
                check_mirror(self);
            if (self->ticks++ == 0) self->first_tick = notice.tick;
            self->last_tick = notice.tick;
        }
    }
}

/* The recorder's threads run in real time, and the relay is serving once they have written. */
static void update_hop(hop *self, uint64_t now_ns) {
    self->state = relay_update(self->relay, now_ns);
    if (self->state == RELAY_JOINING) tw_sleep_until(tw_now_ns() + TW_MILLISECOND);
}

static void advance(squad_match *match, tw_tick now, tw_tick last_tick) {
    if (now == last_tick + 1) tw_server_close(match->server, NULL);
    if (now <= last_tick)
        squad_tick(match);
    else
        tw_server_pump(match->server, match->now_ns += SQUAD_TICK_NS);
}

TEST(two_hundred_viewers_and_a_second_relay_are_late_by_their_delays) {
    enum { DELAY = 70, SECOND_DELAY = 30, LAST_TICK = 78 * SQUAD_RATE, FROZEN = 3, LATE = 4 };
    enum {
        CROWD_COMES = 67 * SQUAD_RATE,
        CROWD_GOES = 78 * SQUAD_RATE,
        LATE_COMES = 76 * SQUAD_RATE
    };
    walkers = WALKERS;
    squad_match match = squad_host((tw_server_desc){.game_version = "1.2"},
                                   (tw_network_desc){.conditions.latency_ms = 60}, play);
    hop first = start_hop(match.network, (relay_desc){.delay_ns = DELAY * TW_SECOND});
    hop second = {0};

    static viewer viewers[VIEWERS];
    viewer chained = {0};
    for (tw_tick now = 1; second.state != RELAY_ENDED; now++) {
        assert_true(now < LAST_TICK + (DELAY + SECOND_DELAY + 10) * SQUAD_RATE);
        if (now == ROUND_TICK) squad_change_world(&match, "second");
        advance(&match, now, LAST_TICK);

        update_hop(&first, match.now_ns);
        if (first.state == RELAY_SERVING && !second.relay) {
            second = start_hop(first.network, (relay_desc){.delay_ns = SECOND_DELAY * TW_SECOND});
            viewers[0] = watch(&first, DELAY, false);
        }
        if (second.relay) update_hop(&second, match.now_ns);
        if (second.state == RELAY_SERVING && !chained.link.client)
            chained = watch(&second, DELAY + SECOND_DELAY, true);

        for (int i = 1; i < VIEWERS; i++) {
            if (now == (i == LATE ? LATE_COMES : CROWD_COMES))
                viewers[i] = watch(&first, DELAY, i % 2);
            if (now == CROWD_GOES && i != FROZEN) squad_leave(&viewers[i].link);
        }
        for (int i = 0; i < VIEWERS; i++)
            if (i != FROZEN || viewers[i].ticks < 10) update_viewer(&viewers[i], now, match.now_ns);
        update_viewer(&chained, now, match.now_ns);
    }

    /* Each loses a few ticks to loading the two levels. */
    for (int i = 1; i < VIEWERS; i++) {
        if (i == FROZEN || i == LATE) continue;
        assert_int_equal(viewers[i].levels, 2);
        assert_in_range(viewers[i].ticks, 7 * SQUAD_RATE - 10, 8 * SQUAD_RATE);
    }
    assert_int_equal(viewers[FROZEN].ticks, 10);
    assert_in_range(viewers[LATE].first_tick, 6 * SQUAD_RATE, 7 * SQUAD_RATE);
    viewer *const to_the_end[] = {&viewers[0], &chained};
    for (int i = 0; i < 2; i++) {
        assert_true(to_the_end[i]->ticks > LAST_TICK - 2 * SQUAD_RATE);
        assert_int_equal(to_the_end[i]->last_tick, LAST_TICK);
        assert_int_equal(to_the_end[i]->last_note, LAST_TICK);
        assert_int_equal(tw_client_ending(to_the_end[i]->link.client)->reason, TW_REASON_SHUTDOWN);
        squad_leave(&to_the_end[i]->link);
    }
    squad_leave(&viewers[FROZEN].link);

    tw_error err;
    assert_ok(end_hop(&second, &err));
    assert_ok(end_hop(&first, &err));
    squad_end(&match);
}

/* The delay leaves room for the recorder's threads to fall as far behind as they can. */
static tw_result relay_a_match(relay_desc desc, tw_conditions link, tw_tick last_tick, viewer *out,
                               tw_error *err) {
    enum { DELAY = 26 };
    squad_match match = squad_host((tw_server_desc){.game_version = "1.2"},
                                   (tw_network_desc){.seed = 3, .conditions = link}, play);
    desc.delay_ns = DELAY * TW_SECOND;
    hop relay = start_hop(match.network, desc);

    *out = (viewer){0};
    for (tw_tick now = 1; relay.state != RELAY_ENDED; now++) {
        assert_true(now < last_tick + (DELAY + 20) * SQUAD_RATE);
        advance(&match, now, last_tick);
        update_hop(&relay, match.now_ns);
        if (relay.state == RELAY_SERVING && !out->link.client) *out = watch(&relay, DELAY, true);
        update_viewer(out, now, match.now_ns);
    }
    squad_leave(&out->link);
    tw_result result = end_hop(&relay, err);
    squad_end(&match);
    return result;
}

TEST(ticks_that_reach_the_relay_in_part_are_not_passed_on_as_whole) {
    walkers = 150; /* two datagrams */
    viewer seen;
    tw_error err;
    assert_ok(relay_a_match((relay_desc){.owner_data = true},
                            (tw_conditions){.latency_ms = 60, .loss_percent = 5}, 300, &seen,
                            &err));
    assert_in_range(seen.ticks, 200, 280);
    assert_int_equal(seen.last_note, 300);
}

TEST(the_buffer_holds_the_delay_and_not_the_match) {
    enum { LAST_TICK = 300 * SQUAD_RATE }; /* over 400 kB */
    walkers = WALKERS;
    viewer seen;
    tw_error err;
    assert_ok(relay_a_match((relay_desc){.buffer_bytes = 128 << 10}, (tw_conditions){0}, LAST_TICK,
                            &seen, &err));
    assert_int_equal(seen.last_tick, LAST_TICK);

    assert_int_equal(relay_a_match((relay_desc){.buffer_bytes = 32 << 10}, (tw_conditions){0}, 1000,
                                   &seen, &err),
                     TW_ERR_LIMIT);
    assert_contains(err.message, "--buffer");
    assert_true(seen.last_tick < 26 * SQUAD_RATE);
}

static child start_capture(int port, const char *name) {
    return child_start("tickwire-replay capture 127.0.0.1:%d -o '%s' --force", port,
                       temp_path(name));
}

/* Returns once it has been sent a tick. */
static child start_frozen_viewer(int port) {
    remove(temp_path("frozen.twr"));
    child frozen = start_capture(port, "frozen.twr");
    uint64_t deadline_ns = tw_now_ns() + 60 * TW_SECOND;
    while (run_command(NULL, "test -s '%s'", temp_path("frozen.twr")) != 0)
        assert_true(tw_now_ns() < deadline_ns);
    tw_sleep_until(tw_now_ns() + 200 * TW_MILLISECOND);
    kill(frozen.pid, SIGSTOP);
    return frozen;
}

static void roll_ball(const tw_step *step) {
    if (tw_entity_count(step->world) == 0)
        assert_ok(squad_ball_set(step->world, tw_entity_create(step->world)));
}

/* It has none of the players' inputs, so it would be wrong at every snapshot. */
TEST(a_viewer_with_the_games_systems_predicts_nothing) {
    squad_match match = squad_host((tw_server_desc){0}, (tw_network_desc){0}, roll_ball);
    hop only = start_hop(match.network, (relay_desc){.delay_ns = TW_SECOND});
    tw_client_desc desc = {.prediction.schedule = match.schedule};
    squad_client player = squad_join(match.network, desc), fan = {0};

    while (!fan.client || tw_client_get_stats(fan.client).ticks_applied < SQUAD_RATE) {
        squad_tick(&match);
        update_hop(&only, match.now_ns);
        assert_ok(tw_client_update(player.client, match.now_ns, NULL));
        if (!fan.client && only.state != RELAY_JOINING) fan = squad_join(only.network, desc);
        if (fan.client) assert_ok(tw_client_update(fan.client, match.now_ns, NULL));
    }
    assert_int_equal(tw_entity_count(tw_client_mirror(fan.client)), 1);
    assert_int_equal(tw_entity_count(tw_client_predicted(fan.client)), 0);
    assert_int_equal(tw_entity_count(tw_client_predicted(player.client)), 1);

    squad_leave(&fan);
    squad_leave(&player);
    end_hop(&only, NULL);
    squad_end(&match);
}

TEST(over_udp_a_viewer_gets_the_servers_values_no_sooner_than_the_delay) {
    need_program("arena-server");
    child server = child_start("arena-server --bind 127.0.0.1 --port 0 --spectators --record '%s'",
                               temp_path("server.twr"));
    int server_port = child_port(&server);
    uint64_t start_ns = tw_now_ns();
    child relay = child_start("tickwire-replay relay 127.0.0.1:%d --delay 2 --port 0", server_port);
    int port = child_port(&relay);
    child frozen = start_frozen_viewer(port);

    char line[128];
    snprintf(line, sizeof line, "tw capture 127.0.0.1:%d -o viewer.twr --ticks 60", port);
    shell(0, line);
    assert_true(tw_now_ns() - start_ns >= 2 * TW_SECOND);
    assert_int_equal(child_stop(&frozen, SIGKILL), 128 + SIGKILL);
    assert_int_equal(child_stop(&server, SIGTERM), 0);
    assert_int_equal(child_wait(&relay), 0);

    shell(0, "tw diff server.twr viewer.twr --view");
    assert_contains(shell(0, "tw export server.twr --format jsonl | head -99").out, "\"Weapon\"");
    assert_lacks(shell(0, "tw export viewer.twr --format jsonl").out, "\"Weapon\"");
    assert_contains(shell(2, "tw relay 127.0.0.1:1").err, "--delay");
}

/* Were it waited for, at 3 s a tick, the other would get only a few ticks before it timed out. */
TEST(a_frozen_viewer_does_not_stall_a_served_recording) {
    write_motion_csv("motion.csv");
    shell(0, "tw import motion.csv -o motion.twr --tick-rate 30 --force");
    child server = child_start("tickwire-replay serve '%s' --port 0", temp_path("motion.twr"));
    int port = child_port(&server);
    child frozen = start_frozen_viewer(port);

    char line[128];
    snprintf(line, sizeof line, "tw capture 127.0.0.1:%d -o watched.twr --ticks 30", port);
    shell(0, line);

    /* The frozen one has not timed out yet, so it can still leave by itself. */
    kill(frozen.pid, SIGCONT);
    assert_int_equal(child_stop(&frozen, SIGTERM), 0);
    child_stop(&server, SIGTERM);
    shell(0, "tw diff motion.twr watched.twr --view");
}

TEST(a_served_recording_keeps_private_things_unless_told) {
    walkers = WALKERS;
    squad_match match = squad_host((tw_server_desc){0}, (tw_network_desc){0}, play);
    squad_client player = squad_join(match.network, (tw_client_desc){0});
    squad_record(&match, "private.twr");
    assert_ok(
        tw_client_record(player.client, &(tw_recorder_desc){.path = temp_path("own.twr")}, NULL));
    for (int i = 0; i < 40; i++) {
        squad_tick(&match);
        tw_client_update(player.client, match.now_ns, NULL);
    }
    squad_leave(&player);
    squad_end(&match);

    const char *whisper = "\"serial\":0,",
               *command = "tw export captured.twr --format jsonl --all-events";
    assert_contains(shell(0, "tw export own.twr --format jsonl").out, whisper);
    const char *const names[] = {"private", "own"};
    for (int i = 0; i < 2; i++) {
        serve_and_capture(names[i], "--speed 100");
        const char *public = shell(0, command).out;
        assert_contains(public, "\"serial\":30,");
        assert_contains(public, "{\"shown\":1,\"ammo\":0,\"plan\":0}");
        assert_lacks(public, whisper);
        assert_lacks(public, "Wallet");
    }

    serve_and_capture("private", "--speed 100 --all-events --owner-data");
    const char *all = shell(0, command).out;
    assert_contains(all, whisper);
    assert_contains(all, "\"gold\":4");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_hundred_viewers_and_a_second_relay_are_late_by_their_delays),
        cmocka_unit_test(ticks_that_reach_the_relay_in_part_are_not_passed_on_as_whole),
        cmocka_unit_test(the_buffer_holds_the_delay_and_not_the_match),
        cmocka_unit_test(a_viewer_with_the_games_systems_predicts_nothing),
        cmocka_unit_test(over_udp_a_viewer_gets_the_servers_values_no_sooner_than_the_delay),
        cmocka_unit_test(a_frozen_viewer_does_not_stall_a_served_recording),
        cmocka_unit_test(a_served_recording_keeps_private_things_unless_told),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
