/* Prediction of what the player does not own: `predicted_by_all` and `relayed`. */
#include "fixture.h"

static const tw_conditions slow = {.latency_ms = 150};

static const dock_pad *pad_seen_by(const peer *viewer, const peer *other) {
    return dock_pad_of(tw_client_predicted(viewer->client), other->player);
}

/* The server's record of one entity, and the worst that a client's guess at it has been. */
typedef struct trace {
    tw_entity entity;
    tw_vec2 guesses[4096];
    bool guessed[4096];
    float worst;
    uint32_t compared;
} trace;

static void note_guess(dock *d) {
    trace *t = d->user;
    const tw_world *predicted = tw_client_predicted(d->peers->client);
    if (!predicts(d->peers, t->entity)) return;
    t->guesses[tw_world_tick(predicted)] = place_of(predicted, t->entity);
    t->guessed[tw_world_tick(predicted)] = true;
}

static void judge_guess(dock *d) {
    trace *t = d->user;
    tw_tick tick = tw_world_tick(d->world);
    if (!t->guessed[tick]) return;
    t->worst = fmaxf(t->worst, distance(t->guesses[tick], place_of(d->world, t->entity)));
    t->compared++;
}

static void follow(dock *d, trace *t, tw_entity entity) {
    *t = (trace){.entity = entity};
    d->user = t;
    d->on_frame = note_guess;
    d->on_tick = judge_guess;
}

TEST(a_ball_that_nobody_owns_is_predicted_exactly_and_drawn_ahead) {
    dock d = {.link = slow};
    dock_start(&d, 1);
    peer *p = d.peers;
    tw_entity ball = spawn(&d, NULL, DOCK_MOTION, 0, 0), crate = spawn(&d, NULL, 0, 0, 0);
    dock_motion_get(d.world, ball)->velocity = (tw_vec2){7.3f, -1.1f};
    dock_run(&d, 1);
    assert_true(predicts(p, ball) && !predicts(p, crate));
    assert_int_equal(tw_entity_owner(tw_client_predicted(p->client), ball), 0);

    trace t;
    follow(&d, &t, ball);
    uint64_t rollbacks = stats_of(p).rollbacks;
    dock_run(&d, 2);
    assert_true(t.compared > RATE && t.worst < 0.001f);
    assert_int_equal(stats_of(p).rollbacks, rollbacks);

    double ticks_ahead = stats_of(p).predicted_tick - (double)tw_world_tick(d.world);
    assert_true(ticks_ahead > 3);
    assert_float_equal(place_of(p->displayed, ball).x,
                       place_of(d.world, ball).x + 7.3 * ticks_ahead / RATE, 0.01);
    dock_end(&d);
}

TEST(another_players_car_has_its_owner_and_its_relayed_input) {
    dock d = {.link = slow};
    dock_start(&d, 2);
    peer *p = d.peers, *driver = d.peers + 1;
    const tw_world *predicted = tw_client_predicted(p->client);
    tw_entity car = spawn(&d, driver, DOCK_MOTION, 0, 0);
    driver->pad.x = driver->hands.turn = 1;
    dock_run(&d, 1);
    assert_int_equal(tw_entity_owner(predicted, car), driver->player);
    assert_int_equal(pad_seen_by(p, driver)->x, 1);
    assert_null(dock_hands_of(predicted, driver->player));
    assert_int_equal(dock_motion_get(p->mirror, car)->fuel, 60000);

    /* Its fuel is hidden, and what the systems make of that is no reason to roll back. */
    trace t;
    follow(&d, &t, car);
    uint64_t rollbacks = stats_of(p).rollbacks;
    dock_run(&d, 1);
    assert_true(t.compared > RATE / 2 && t.worst < 0.001f);
    assert_int_equal(stats_of(p).rollbacks, rollbacks);

    assert_ok(tw_entity_set_owner(d.world, car, p->player));
    dock_run(&d, 0.5);
    assert_int_equal(tw_entity_owner(predicted, car), p->player);
    assert_null(tw_player_find(predicted, driver->player));
    assert_int_equal(tw_entity_owner(tw_client_predicted(driver->client), car), p->player);
    assert_int_equal(p->roster_changes + driver->roster_changes, 0);
    dock_end(&d);
}

TEST(an_input_is_relayed_before_its_tick_and_a_press_counts_once) {
    dock d = {.link = slow};
    dock_start(&d, 2);
    peer *p = d.peers, *driver = d.peers + 1;
    const tw_world *predicted = tw_client_predicted(p->client);
    tw_entity car = spawn(&d, driver, DOCK_MOTION, 0, 0);
    dock_run(&d, 1);

    for (int press = 1; press <= 5; press++) {
        driver->pad.horn = true;
        bool early = false;
        for (int frame = 0; frame < FRAME_RATE / 2 + press; frame++) {
            dock_frame(&d);
            int horns = dock_motion_get(predicted, car)->horns;
            assert_in_range(horns, press - 1, press);
            early |= horns > dock_motion_get(p->mirror, car)->horns;
        }
        assert_true(early);
        assert_int_equal(dock_motion_get(predicted, car)->horns, press);
    }
    assert_int_equal(stats_of(p).corrections, 0);
    dock_end(&d);
}

TEST(a_player_whom_the_game_added_has_its_input_relayed_until_it_leaves) {
    enum { BOT = 1000 };
    dock d = {0};
    dock_start(&d, 1);
    const tw_world *predicted = tw_client_predicted(d.peers->client);
    assert_ok(tw_player_add(d.world, BOT, "bot"));
    assert_ok(tw_player_set_input(d.world, BOT, DOCK_PAD, &(dock_pad){.y = -1}));
    assert_ok(tw_entity_set_owner(d.world, spawn(&d, NULL, DOCK_MOTION, 0, 0), BOT));
    dock_run(&d, 0.3);
    assert_int_equal(dock_pad_of(predicted, BOT)->y, -1);

    assert_ok(tw_player_remove(d.world, BOT));
    dock_run(&d, 0.3);
    assert_null(dock_pad_of(predicted, BOT));
    dock_end(&d);
}

TEST(only_what_is_near_is_predicted_and_it_is_handed_over_smoothly) {
    dock d = {.link = slow, .desc.interest.prediction_radius = 10};
    dock_start(&d, 2);
    peer *p = d.peers, *driver = d.peers + 1;
    spawn(&d, p, 0, 0, 0);
    tw_entity car = spawn(&d, driver, DOCK_MOTION, -30, 0);
    driver->pad.x = 1;
    dock_run(&d, 1);

    int changes = 0;
    bool was_predicted = false;
    for (float drawn = place_of(p->displayed, car).x; drawn < 25;) {
        dock_frame(&d);
        float step = place_of(p->displayed, car).x - drawn;
        float speed = step * FRAME_RATE / CAR_SPEED;
        if (speed < 0.25f || speed > 2) fail_msg("at %g it moves at %g of its speed", drawn, speed);
        drawn += step;

        if (predicts(p, car) == was_predicted) continue;
        was_predicted = !was_predicted;
        changes++;
        assert_float_equal(place_of(p->mirror, car).x, was_predicted ? -10 : 11, 0.3);
    }
    assert_int_equal(changes, 2);
    assert_null(pad_seen_by(p, driver));
    assert_int_equal(stats_of(p).corrections, 0);
    dock_end(&d);
}

/* What the first client is sent while the second, at `x`, keeps changing its input. */
static uint64_t bytes_for_a_viewer(bool predicts_too, float x, uint32_t noise) {
    dock d = {.seed = 1, .desc.interest.prediction_radius = 10};
    dock_start(&d, 0);
    assert_ok(dock_connect(&d, (tw_client_desc){0}, predicts_too));
    assert_ok(dock_connect(&d, (tw_client_desc){0}, true));
    dock_run(&d, 1);
    spawn(&d, d.peers, 0, 0, 0);
    spawn(&d, d.peers + 1, DOCK_MOTION, x, 0);
    for (uint32_t frame = 0; frame < FRAME_RATE; frame++) {
        d.peers[1].pad.padding[0] = noise * frame;
        dock_frame(&d);
    }
    tw_player_stats stats;
    assert_true(tw_server_get_player_stats(d.server, d.peers->player, &stats));
    dock_end(&d);
    return stats.bytes_sent;
}

TEST(inputs_go_only_to_a_client_that_predicts_their_players_entities) {
    const uint32_t noise = 0x9E3779B1;
    assert_true(bytes_for_a_viewer(true, 5, noise) > bytes_for_a_viewer(true, 5, 0) + 200);
    assert_int_equal(bytes_for_a_viewer(true, 50, noise), bytes_for_a_viewer(true, 50, 0));
    assert_int_equal(bytes_for_a_viewer(false, 5, noise), bytes_for_a_viewer(false, 5, 0));
}

TEST(more_inputs_than_a_datagram_holds_all_arrive) {
    enum { FIRST_BOT = 1000, BOTS = 100 };
    dock d = {0};
    dock_start(&d, 1);
    uint64_t random = 1;
    dock_pad pads[BOTS] = {0};
    for (int i = 0; i < BOTS; i++) {
        for (size_t word = 0; word < 12; word++)
            pads[i].padding[word] = (uint32_t)tw_random_next(&random);
        assert_ok(tw_player_add(d.world, FIRST_BOT + i, NULL));
        assert_ok(tw_player_set_input(d.world, FIRST_BOT + i, DOCK_PAD, &pads[i]));
        assert_ok(tw_entity_set_owner(d.world, spawn(&d, NULL, DOCK_MOTION, 0, 0), FIRST_BOT + i));
    }
    dock_run(&d, 1);
    for (int i = 0; i < BOTS; i++) {
        const dock_pad *pad = dock_pad_of(tw_client_predicted(d.peers->client), FIRST_BOT + i);
        assert_non_null(pad);
        assert_memory_equal(pad->padding, pads[i].padding, sizeof pad->padding);
    }
    dock_end(&d);
}

/* ---- Seeded ---- */

enum { CARS = 12, PEERS = 3, RADIUS = 15 };

static void change_something(dock *d, tw_entity cars[CARS], uint64_t *random) {
    tw_entity *car = &cars[tw_random_below(random, CARS)];
    peer *p = &d->peers[tw_random_below(random, PEERS)];
    p->pad.x = (int8_t)((int)tw_random_below(random, 3) - 1);
    p->pad.horn = tw_random_below(random, 2);
    if (!tw_entity_exists(d->world, *car)) {
        *car = spawn(d, p, DOCK_MOTION, tw_random_between(random, -25, 25), 0);
        return;
    }
    switch (tw_random_below(random, 12)) {
    case 0: tw_entity_destroy(d->world, *car); break;
    case 1: tw_entity_set_owner(d->world, *car, 0); break;
    case 2:
    case 3: tw_entity_set_owner(d->world, *car, p->player); break;
    case 4: tw_entity_set_active(d->world, *car, !tw_entity_is_active(d->world, *car)); break;
    case 5: tw_unset(d->world, *car, DOCK_MOTION); break;
    case 6: tw_set(d->world, *car, DOCK_MOTION, NULL); break;
    case 7: tw_entity_attach(d->world, *car, cars[tw_random_below(random, CARS)]); break;
    case 8: tw_entity_attach(d->world, *car, 0); break;
    default: break;
    }
}

static bool is_or_is_under_predicted(const dock *d, const peer *p, tw_entity car) {
    for (; tw_entity_is_active(d->world, car); car = tw_entity_parent(d->world, car))
        if (predicts(p, car)) return true;
    return false;
}

/* At rest, each client predicts what it should, with the server's owners and values. */
static uint32_t check_at_rest(const dock *d, const peer *p, const tw_entity cars[CARS]) {
    const tw_world *predicted = tw_client_predicted(p->client);
    uint32_t checked = 0;
    for (int i = 0; i < CARS; i++) {
        tw_entity car = cars[i], parent = tw_entity_parent(d->world, car);
        if (!tw_entity_is_active(d->world, car)) {
            assert_false(predicts(p, car));
            continue;
        }
        tw_player owner = tw_entity_owner(d->world, car);
        float far = tw_vec2_length(place_of(d->world, car));
        if (dock_motion_has(d->world, car) && far < RADIUS) {
            assert_true(predicts(p, car));
            assert_int_equal(tw_entity_owner(predicted, car), owner);
            assert_int_equal(dock_motion_get(predicted, car)->horns,
                             dock_motion_get(d->world, car)->horns);
            assert_true(distance(dock_body_get(predicted, car)->at,
                                 dock_body_get(d->world, car)->at) < 0.001f);
            assert_true(!owner || dock_pad_of(predicted, owner));
            checked++;
        } else if (owner != p->player && !is_or_is_under_predicted(d, p, parent) &&
                   !tw_entity_first_child(d->world, car) &&
                   (far > RADIUS * 1.1f || !dock_motion_has(d->world, car))) {
            assert_false(predicts(p, car));
        }
    }
    return checked;
}

static uint32_t run_seed(uint64_t seed) {
    uint64_t random = seed;
    dock d = {.seed = seed, .desc.interest.prediction_radius = RADIUS};
    d.desc.send_rate = seed % 3 ? RATE : RATE / 3;
    d.link = (tw_conditions){.latency_ms = (float)tw_random_below(&random, 250),
                             .jitter_ms = (float)tw_random_below(&random, 30),
                             .loss_percent = seed % 2 ? 8 : 0};
    if (seed % 6 == 1) assert_ok(tw_jobs_start(2, NULL, &d.desc.jobs, NULL));
    dock_start(&d, PEERS);
    for (int i = 0; i < PEERS; i++) spawn(&d, &d.peers[i], DOCK_MISSILE, 0, 0);

    tw_entity cars[CARS] = {0};
    uint32_t checked = 0;
    for (int round = 0; round < 3; round++) {
        dock_run(&d, 0.2);
        for (int step = 0; step < 60; step++) {
            change_something(&d, cars, &random);
            dock_run(&d, 0.03);
        }
        if (tw_random_below(&random, 3) == 0) {
            assert_ok(tw_server_set_world(d.server, d.world, NULL, 0, NULL));
            for (int i = 0; i < CARS; i++) tw_entity_set_owner(d.world, cars[i], 0);
        }
        for (int i = 0; i < PEERS; i++) d.peers[i].pad.x = 0;
        dock_run(&d, 1.5);
        for (int i = 0; i < CARS; i++)
            if (dock_motion_has(d.world, cars[i]))
                dock_motion_get(d.world, cars[i])->velocity.x = 0;
        dock_run(&d, 2.5);
        for (int i = 0; i < PEERS; i++) checked += check_at_rest(&d, &d.peers[i], cars);
    }
    dock_end(&d);
    if (d.desc.jobs.run) tw_jobs_stop(&d.desc.jobs);
    return checked;
}

TEST(the_prediction_set_follows_any_changes_over_any_link) {
    uint32_t checked = 0;
    for (uint64_t seed = 1; seed <= number_from_environment("TICKWIRE_SEEDS", 12); seed++)
        checked += run_seed(seed);
    assert_true(checked > 0);
}

static tw_result play_short_of_memory(tw_allocator allocator, void *context) {
    (void)context;
    dock d = {.desc.interest.prediction_radius = 10};
    dock_start(&d, 0);
    tw_result result = dock_connect(&d, (tw_client_desc){.allocator = allocator}, true);
    assert_ok(tw_player_add(d.world, 1000, NULL));
    assert_ok(tw_player_set_input(d.world, 1000, DOCK_PAD, &(dock_pad){.x = 1}));
    dock_run(&d, 0.1);
    spawn(&d, d.peers, 0, 0, 0);
    tw_entity car = spawn(&d, NULL, DOCK_MOTION, 9, 0);
    assert_ok(tw_entity_set_owner(d.world, car, 1000));
    dock_run(&d, 0.4);
    if (result == TW_OK && tw_client_get_state(d.peers->client) == TW_CLIENT_ENDED)
        result = TW_ERR_MEMORY;
    dock_end(&d);
    return result;
}

TEST(a_client_that_runs_out_of_memory_ends_cleanly) {
    fail_each_allocation(play_short_of_memory, NULL);
}

/* One allocation fails after the start. The client is then either dropped, or right. */
TEST(a_server_that_runs_out_of_memory_leaves_no_client_wrong) {
    for (size_t failing = 1;; failing++) {
        test_heap heap = {0};
        dock d = {.desc = {.allocator = heap_allocator(&heap), .interest.radius = 50},
                  .tolerates_failure = true};
        dock_start(&d, 0);
        assert_ok(dock_connect(&d, (tw_client_desc){0}, true));
        dock_run(&d, 0.2);

        heap.fail_at = heap.allocations + failing;
        assert_ok(tw_player_add(d.world, 1000, NULL));
        assert_ok(tw_player_set_input(d.world, 1000, DOCK_PAD, &(dock_pad){.x = 1}));
        tw_entity car = spawn(&d, NULL, DOCK_MOTION, 0, 0), rider = spawn(&d, d.peers, 0, 1, 0);
        assert_ok(tw_entity_set_owner(d.world, car, 1000));
        assert_ok(tw_entity_set_parent(d.world, rider, car));
        assert_ok(tw_server_set_visibility(d.server, car, &(tw_visibility){.group = 1}, NULL));
        dock_run(&d, 0.3);

        bool failed = heap.allocations >= heap.fail_at;
        if (!failed || tw_client_get_state(d.peers->client) != TW_CLIENT_ENDED) {
            assert_true(predicts(d.peers, car));
            assert_non_null(dock_pad_of(tw_client_predicted(d.peers->client), 1000));
        }
        dock_end(&d);
        assert_int_equal(heap.live_blocks, 0);
        if (!failed) break;
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_ball_that_nobody_owns_is_predicted_exactly_and_drawn_ahead),
        cmocka_unit_test(another_players_car_has_its_owner_and_its_relayed_input),
        cmocka_unit_test(an_input_is_relayed_before_its_tick_and_a_press_counts_once),
        cmocka_unit_test(a_player_whom_the_game_added_has_its_input_relayed_until_it_leaves),
        cmocka_unit_test(only_what_is_near_is_predicted_and_it_is_handed_over_smoothly),
        cmocka_unit_test(inputs_go_only_to_a_client_that_predicts_their_players_entities),
        cmocka_unit_test(more_inputs_than_a_datagram_holds_all_arrive),
        cmocka_unit_test(the_prediction_set_follows_any_changes_over_any_link),
        cmocka_unit_test(a_server_that_runs_out_of_memory_leaves_no_client_wrong),
        cmocka_unit_test(a_client_that_runs_out_of_memory_ends_cleanly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
