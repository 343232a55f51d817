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
    float longest;
    bool started;
} watch;

static void watch_steps(dock *d) {
    watch *w = d->user;
    for (uint32_t i = 0; i < d->peer_count; i++) {
        tw_vec2 at = place_of(d->peers[i].displayed, w->entity);
        if (w->started)
            w->longest = fmaxf(w->longest, distance(at, w->last[i]) * FRAME_RATE / SPEED);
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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_parent_that_boards_its_descendant_makes_no_cycle),
        cmocka_unit_test(one_that_is_still_catching_up_boards_without_a_leap),
        cmocka_unit_test(a_rider_has_no_part_in_a_teleport_from_before_it_boarded),
        cmocka_unit_test(nor_in_one_that_the_budget_defers),
        cmocka_unit_test(a_teleport_just_after_it_boarded_takes_it_along),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
