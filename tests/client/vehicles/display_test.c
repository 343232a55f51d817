/* Changes of parent, where the displayed world has the parent and the child from different ticks.
 */
#include "fixture.h"

enum { SPEED = 3, JUMP = 100 };

static const tw_conditions slow = {.latency_ms = 300};

static void run_ticks(dock *d, tw_tick ticks) {
    for (tw_tick end = tw_world_tick(d->world) + ticks; tw_world_tick(d->world) < end;)
        dock_frame(d);
}

static tw_entity spawn_deck(dock *d, float x) {
    tw_entity deck = spawn(d, NULL, DOCK_DECK, x, 0);
    dock_deck_get(d->world, deck)->velocity.x = SPEED;
    return deck;
}

/* Every client predicts it from now on. */
static void share(dock *d, tw_entity entity, float speed) {
    assert_ok(tw_unset(d->world, entity, DOCK_DECK));
    assert_ok(dock_motion_set(d->world, entity, (dock_motion){.velocity = {speed, 0}}));
}

static void teleport(dock *d, tw_entity entity) {
    dock_body_get(d->world, entity)->at.x += JUMP;
    assert_ok(tw_entity_teleport(d->world, entity));
}

/* The longest step that any client draws an entity taking, in frames' worth of SPEED. */
typedef struct watch {
    tw_entity entity;
    tw_vec2 last[2];
    float longest, most_backwards;
    uint32_t leaps; /* steps of more than three */
    bool started;
} watch;

static void watch_steps(dock *d) {
    watch *w = d->user;
    for (uint32_t i = 0; i < d->peer_count; i++) {
        tw_vec2 at = place_of(d->peers[i].displayed, w->entity);
        float step = w->started ? distance(at, w->last[i]) * FRAME_RATE / SPEED : 0;
        w->longest = fmaxf(w->longest, step);
        w->leaps += step > 3;
        if (w->started) w->most_backwards = fmaxf(w->most_backwards, w->last[i].x - at.x);
        w->last[i] = at;
    }
    w->started = true;
}

static void start_watching(dock *d, watch *w, tw_entity entity) {
    dock_run(d, 2);
    *w = (watch){.entity = entity};
    d->user = w;
    d->on_frame = watch_steps;
    dock_frame(d);
}

static void end_watching(dock *d, const watch *w, float most) {
    dock_run(d, 2);
    if (w->longest > most) fail_msg("it was drawn at %g times its speed", w->longest);
    assert_int_equal(tw_entity_parent(d->peers->displayed, w->entity),
                     tw_entity_parent(d->world, w->entity));
    dock_end(d);
}

TEST(a_parent_that_boards_its_descendant_makes_no_cycle) {
    for (int depth = 1; depth < 4; depth++) {
        dock d = {.link = slow};
        dock_start(&d, 1);
        tw_entity top = spawn_deck(&d, 0), bottom = top;
        for (int i = 0; i < depth; i++) {
            tw_entity child = spawn(&d, NULL, 0, 1, 1);
            assert_ok(tw_entity_set_parent(d.world, child, bottom));
            bottom = child;
        }
        watch w;
        start_watching(&d, &w, top);

        /* The prediction has the new link at once, while the old ones are still shown. */
        assert_ok(tw_entity_attach(d.world, bottom, 0));
        assert_ok(tw_entity_attach(d.world, top, bottom));
        share(&d, top, 0);
        end_watching(&d, &w, 3);
    }
}

TEST(one_that_is_still_catching_up_boards_without_a_leap) {
    dock d = {.link = slow};
    dock_start(&d, 1);
    tw_entity deck = spawn_deck(&d, 0), rider = spawn_deck(&d, 5);
    share(&d, deck, SPEED);
    watch w;
    start_watching(&d, &w, rider);

    share(&d, rider, SPEED);
    run_ticks(&d, 4);
    dock_motion_get(d.world, rider)->velocity.x = 0;
    assert_ok(tw_entity_attach(d.world, rider, deck));
    end_watching(&d, &w, 2);
}

TEST(a_rider_has_no_part_in_a_teleport_from_before_it_boarded) {
    for (tw_tick ticks = 0; ticks < 4; ticks++) {
        dock d = {.link = slow};
        dock_start(&d, 2);
        tw_entity deck = spawn_deck(&d, 0), rider = spawn(&d, d.peers, 0, JUMP, 1);
        watch w;
        start_watching(&d, &w, rider);

        teleport(&d, deck);
        run_ticks(&d, ticks);
        assert_ok(tw_entity_attach(d.world, rider, deck));
        end_watching(&d, &w, 3);
    }
}

static void stir_noise(dock *d) {
    for (tw_query q = tw_query_begin(d->world, &(tw_query_desc){.all = {DOCK_NOISE}});
         tw_query_next(&q);)
        for (int i = 0; i < 4; i++)
            dock_noise_of(&q)->words[i] = (uint32_t)tw_random_next(&d->seed);
}

TEST(nor_in_one_that_the_budget_defers) {
    for (tw_tick phase = 0; phase < 20; phase += 4) {
        dock d = {.link = slow, .desc.budget = 9000, .on_tick = stir_noise};
        dock_start(&d, 1);
        for (int i = 0; i < 60; i++) spawn(&d, NULL, DOCK_NOISE, 0, 0);
        tw_entity deck = spawn_deck(&d, 0), rider = spawn(&d, d.peers, 0, JUMP, 1);
        assert_ok(tw_set(d.world, deck, DOCK_NOISE, NULL));
        watch w;
        start_watching(&d, &w, rider);

        run_ticks(&d, phase);
        teleport(&d, deck);
        run_ticks(&d, 1);
        assert_ok(tw_entity_attach(d.world, rider, deck));
        end_watching(&d, &w, 3);
    }
}

TEST(a_teleport_just_after_it_boarded_takes_it_along) {
    dock d = {.link = slow};
    dock_start(&d, 1);
    tw_entity deck = spawn_deck(&d, 0), rider = spawn(&d, d.peers, 0, 6, 1);
    dock_run(&d, 2);

    assert_ok(tw_entity_attach(d.world, rider, deck));
    run_ticks(&d, 1);
    teleport(&d, deck);
    const tw_world *displayed = d.peers->displayed;
    for (int frame = 0; frame < FRAME_RATE; frame++) {
        dock_frame(&d);
        assert_true(distance(place_of(displayed, rider), place_of(displayed, deck)) < 3);
    }
    assert_true(place_of(displayed, rider).x > JUMP);
    dock_end(&d);
}

TEST(a_rider_that_leaves_just_after_a_teleport_jumps_once) {
    for (tw_tick ticks = 0; ticks < 4; ticks++) {
        dock d = {.link = slow};
        dock_start(&d, 1);
        tw_entity deck = spawn_deck(&d, 0), rider = spawn(&d, d.peers, 0, 1, 1);
        assert_ok(tw_entity_attach(d.world, rider, deck));
        watch w;
        start_watching(&d, &w, rider);

        teleport(&d, deck);
        run_ticks(&d, ticks);
        assert_ok(tw_entity_attach(d.world, rider, 0));
        end_watching(&d, &w, INFINITY);
        assert_int_equal(w.leaps, 1);
    }
}

TEST(a_rider_is_not_hidden_while_its_old_vehicle_has_gone_and_the_new_is_not_yet_shown) {
    dock d = {.link = slow};
    dock_start(&d, 1);
    tw_entity car = spawn_deck(&d, 0), rider = spawn(&d, d.peers, 0, 1, 1);
    share(&d, car, SPEED);
    assert_ok(tw_entity_attach(d.world, rider, car));
    watch w;
    start_watching(&d, &w, rider);

    assert_ok(tw_entity_attach(d.world, rider, spawn_deck(&d, 9)));
    assert_ok(tw_entity_destroy(d.world, car));
    end_watching(&d, &w, 3);
}

TEST(a_rider_boards_the_right_life_of_a_pooled_vehicle) {
    dock d = {.link = slow};
    dock_start(&d, 1);
    tw_entity deck = spawn_deck(&d, 0), rider = spawn(&d, d.peers, 0, JUMP, 1);
    watch w;
    start_watching(&d, &w, rider);

    assert_ok(tw_entity_set_active(d.world, deck, false));
    run_ticks(&d, 1);
    dock_body_get(d.world, deck)->at.x = JUMP;
    assert_ok(tw_entity_set_active(d.world, deck, true));
    assert_ok(tw_entity_attach(d.world, rider, deck));
    end_watching(&d, &w, 3);
}

TEST(a_rider_does_not_slip_back_on_a_vehicle_whose_speed_is_not_yet_known) {
    for (tw_tick phase = 0; phase < 20; phase += 4) {
        dock d = {.link = slow, .desc.budget = 9000, .on_tick = stir_noise};
        dock_start(&d, 1);
        for (int i = 0; i < 60; i++) spawn(&d, NULL, DOCK_NOISE, 0, 0);
        tw_entity rider = spawn_deck(&d, 0);
        share(&d, rider, SPEED);
        watch w;
        start_watching(&d, &w, rider);

        run_ticks(&d, phase);
        tw_entity deck = spawn_deck(&d, 0);
        assert_ok(tw_set(d.world, deck, DOCK_NOISE, NULL));
        dock_motion_get(d.world, rider)->velocity.x = 0;
        assert_ok(tw_entity_attach(d.world, rider, deck));
        end_watching(&d, &w, 5);
        assert_true(w.most_backwards < 0.002f);
    }
}

TEST(a_rider_goes_on_turning_from_one_turntable_to_the_next) {
    dock d = {.link = slow};
    dock_start(&d, 1);
    tw_entity rider = spawn(&d, d.peers, 0, 4, 0), tables[2];
    for (int i = 0; i < 2; i++) {
        tables[i] = spawn(&d, NULL, DOCK_DECK, 0, 0);
        dock_deck_get(d.world, tables[i])->spin = 1;
    }
    assert_ok(tw_entity_attach(d.world, rider, tables[0]));
    dock_run(&d, 2);

    assert_ok(tw_entity_attach(d.world, rider, tables[1]));
    for (int frame = 0; frame < FRAME_RATE; frame++) {
        tw_transform was, is;
        assert_true(tw_entity_transform(d.peers->displayed, rider, &was));
        dock_frame(&d);
        assert_true(tw_entity_transform(d.peers->displayed, rider, &is));
        float turn = tw_angle_difference(tw_transform_angle(was), tw_transform_angle(is));
        assert_float_equal(turn * FRAME_RATE, 1, 0.1);
    }
    assert_int_equal(tw_entity_parent(d.peers->displayed, rider), tables[1]);
    dock_end(&d);
}

TEST(a_correction_that_reverses_a_car_is_smooth_from_its_first_frame) {
    dock d = {.link = {.latency_ms = 100}};
    dock_start(&d, 2);
    tw_entity car = spawn(&d, &d.peers[1], DOCK_MOTION, 0, 0);
    d.peers[1].pad.x = 1;
    dock_run(&d, 1);

    for (int turn = 0; turn < 8; turn++) {
        d.peers[1].pad.x = (int8_t)-d.peers[1].pad.x;
        uint64_t rollbacks = stats_of(d.peers).rollbacks;
        float x[3];
        for (int frame = 0; frame == 0 || stats_of(d.peers).rollbacks == rollbacks; frame++) {
            assert_true(frame < FRAME_RATE);
            x[0] = place_of(d.peers->displayed, car).x;
            dock_frame(&d);
        }
        x[1] = place_of(d.peers->displayed, car).x;
        dock_frame(&d);
        x[2] = place_of(d.peers->displayed, car).x;
        assert_float_equal(x[1] - x[0], x[2] - x[1], 0.5f * CAR_SPEED / FRAME_RATE);
        dock_run(&d, 0.71);
    }
    dock_end(&d);
}

static void count_honks(dock *d) {
    uint32_t *honks = d->user;
    tw_event event;
    for (uint32_t cursor = 0; tw_event_next(d->peers->displayed, DOCK_HONK, &cursor, &event);)
        honks[dock_honk_from(&event)->y > 0]++;
}

TEST(another_players_relayed_press_does_not_take_the_place_of_an_own_event) {
    for (int frames = 0; frames < 40; frames += 5) {
        uint32_t honks[2] = {0};
        dock d = {.link = slow, .on_frame = count_honks, .user = honks};
        dock_start(&d, 2);
        for (int i = 0; i < 2; i++) spawn(&d, &d.peers[i], DOCK_MOTION, 0, (float)i);
        dock_run(&d, 1);

        d.peers[1].pad.horn = true;
        for (int frame = 0; frame < frames; frame++) dock_frame(&d);
        d.peers[0].pad.horn = true;
        dock_run(&d, 2);
        assert_int_equal(honks[0], 1);
        assert_int_equal(honks[1], 1);
        dock_end(&d);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_parent_that_boards_its_descendant_makes_no_cycle),
        cmocka_unit_test(one_that_is_still_catching_up_boards_without_a_leap),
        cmocka_unit_test(a_rider_has_no_part_in_a_teleport_from_before_it_boarded),
        cmocka_unit_test(nor_in_one_that_the_budget_defers),
        cmocka_unit_test(a_teleport_just_after_it_boarded_takes_it_along),
        cmocka_unit_test(a_rider_that_leaves_just_after_a_teleport_jumps_once),
        cmocka_unit_test(
            a_rider_is_not_hidden_while_its_old_vehicle_has_gone_and_the_new_is_not_yet_shown),
        cmocka_unit_test(a_rider_boards_the_right_life_of_a_pooled_vehicle),
        cmocka_unit_test(a_rider_does_not_slip_back_on_a_vehicle_whose_speed_is_not_yet_known),
        cmocka_unit_test(a_rider_goes_on_turning_from_one_turntable_to_the_next),
        cmocka_unit_test(a_correction_that_reverses_a_car_is_smooth_from_its_first_frame),
        cmocka_unit_test(another_players_relayed_press_does_not_take_the_place_of_an_own_event),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
