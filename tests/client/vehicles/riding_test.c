/* Prediction and display with attachment: boarding, riding and a gunner's turret. */
#include "fixture.h"

static const tw_conditions rough = {.latency_ms = 150, .jitter_ms = 15, .loss_percent = 2};

/* The fastest that each client has drawn one entity moving, in units a second. */
typedef struct watch {
    tw_entity entity;
    tw_vec2 last[2];
    float fastest[2];
    bool started;
} watch;

static void watch_speed(dock *d) {
    watch *w = d->user;
    for (int i = 0; i < 2; i++) {
        tw_vec2 at = place_of(d->peers[i].displayed, w->entity);
        if (w->started) w->fastest[i] = fmaxf(w->fastest[i], distance(at, w->last[i]) * FRAME_RATE);
        w->last[i] = at;
    }
    w->started = true;
}

static uint32_t frames_until_parent(dock *d, tw_entity rider, tw_entity parent) {
    uint32_t frames = 0;
    for (; tw_entity_parent(d->peers->displayed, rider) != parent; frames++) {
        assert_true(frames < FRAME_RATE);
        dock_frame(d);
    }
    return frames;
}

static void board_and_leave(uint64_t seed, bool deck_is_predicted) {
    enum { DECK_SPEED = 3, AT_ONCE = FRAME_RATE / 20 };
    dock d = {.link = rough, .seed = seed};
    dock_start(&d, 2);
    peer *p = d.peers;
    tw_entity deck = spawn(&d, NULL, DOCK_DECK, 100, 50),
              rider = spawn(&d, p, DOCK_WALKER, 105, 51);
    dock_body_get(d.world, deck)->facing = 1;
    if (deck_is_predicted)
        assert_ok(dock_motion_set(d.world, deck, (dock_motion){.velocity = {DECK_SPEED, 0}}));
    else
        dock_deck_get(d.world, deck)->velocity.x = DECK_SPEED;
    dock_run(&d, 1.5);

    watch w = {.entity = rider};
    d.user = &w;
    d.on_frame = watch_speed;
    for (int trip = 0; trip < 2; trip++) {
        p->hands.aboard = true;
        assert_in_range(frames_until_parent(&d, rider, deck), 1, AT_ONCE);
        dock_run(&d, 1.5);

        tw_vec2 seat = dock_body_get(d.world, rider)->at;
        uint64_t corrections = stats_of(p).corrections;
        for (int frame = 0; frame < FRAME_RATE; frame++) {
            dock_frame(&d);
            for (int i = 0; i < 2; i++)
                assert_true(distance(dock_body_get(d.peers[i].displayed, rider)->at, seat) < 0.01f);
        }
        assert_int_equal(stats_of(p).corrections, corrections);

        p->hands.aboard = false;
        assert_in_range(frames_until_parent(&d, rider, 0), 1, AT_ONCE);
        dock_run(&d, 1.5);
        assert_true(distance(place_of(p->displayed, rider), place_of(d.world, rider)) < 0.01f);
    }
    for (int i = 0; i < 2; i++)
        if (w.fastest[i] > 4 * DECK_SPEED)
            fail_msg("seed %d: client %d drew it at a speed of %g", (int)seed, i, w.fastest[i]);
    dock_end(&d);
}

TEST(boarding_a_moving_deck_shows_at_once_and_never_leaps) {
    for (uint64_t seed = 1; seed <= number_from_environment("TICKWIRE_SEEDS", 3); seed++)
        board_and_leave(seed, false);
}

TEST(so_does_boarding_a_predicted_one) {
    for (uint64_t seed = 1; seed <= number_from_environment("TICKWIRE_SEEDS", 3); seed++)
        board_and_leave(seed, true);
}

TEST(a_turret_on_anothers_car_answers_at_once_and_stays_on_it) {
    for (int car_is_predicted = 0; car_is_predicted < 2; car_is_predicted++) {
        dock d = {.link = rough, .seed = 1};
        dock_start(&d, 2);
        peer *gunner = d.peers, *driver = d.peers + 1;
        tw_entity car = spawn(&d, driver, car_is_predicted ? DOCK_MOTION : DOCK_WALKER, 100, 0);
        tw_entity turret = spawn(&d, gunner, DOCK_TURRET, 0, 2);
        assert_ok(tw_entity_set_parent(d.world, turret, car));
        driver->pad.x = 1;
        dock_run(&d, 1.5);

        gunner->hands.turn = 1;
        dock_run(&d, 0.05);
        assert_true(dock_turret_get(gunner->displayed, turret)->yaw > 0);
        for (int frame = 0; frame < FRAME_RATE; frame++) {
            driver->pad.y = (int8_t)(frame / 20 % 2);
            dock_frame(&d);
            for (const peer *p = gunner; p <= driver; p++)
                assert_float_equal(
                    distance(place_of(p->displayed, turret), place_of(p->displayed, car)), 2,
                    0.001);
        }
        dock_end(&d);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(boarding_a_moving_deck_shows_at_once_and_never_leaps),
        cmocka_unit_test(so_does_boarding_a_predicted_one),
        cmocka_unit_test(a_turret_on_anothers_car_answers_at_once_and_stays_on_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
