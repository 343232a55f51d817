/* Other entities, as they are displayed. */
#include "fixture.h"

/* A runner's every field is a known function of the tick. */
typedef struct runner {
    tw_entity entity;
    tw_tick first_tick;
    float leap; /* added to x */
} runner;

enum { PACE = 2 };              /* units a tick */
static const float spin = 0.9f; /* radians a tick, so that it often wraps */

static void run_on(fixture *f) {
    runner *r = f->desc.user;
    if (!r->entity) {
        r->entity = spawn_body(f->world, START);
        r->first_tick = tw_world_tick(f->world);
    }
    float age = (float)(tw_world_tick(f->world) - r->first_tick);
    *body_of(f->world, r->entity) = (rink_body){
        .at = {age * PACE + r->leap, 100},
        .heading = age * spin,
        .tilt = tw_quat_from_axis_angle((tw_vec3){0, 0, 1}, age * spin),
    };
    rink_gauge gauge = {.level = (int32_t)age % 100 * -10, .depth = (double)age};
    assert_ok(rink_gauge_set(f->world, r->entity, gauge));
}

static double shown_age(const fixture *f, const runner *r) {
    return stats_of(f).shown_tick - (double)r->first_tick;
}

static float shown_x(const fixture *f, tw_entity entity) {
    return body_of(f->displayed, entity)->at.x;
}

static void start_runner(fixture *f, runner *r, fixture_desc desc) {
    *r = (runner){0};
    desc.on_tick = run_on;
    desc.user = r;
    fixture_start(f, desc);
    fixture_run(f, 1);
}

TEST(others_glide_at_any_frame_rate_and_turn_the_short_way) {
    static const uint32_t frame_rates[] = {10, 59, 60, 144, 1000};
    for (size_t i = 0; i < sizeof frame_rates / sizeof *frame_rates; i++) {
        fixture f;
        runner r;
        start_runner(&f, &r, (fixture_desc){rough_link, .frame_rate = frame_rates[i]});
        for (uint32_t frame = 0; frame < 3 * frame_rates[i]; frame++) {
            float last_x = shown_x(&f, r.entity);
            fixture_frame(&f);

            double age = shown_age(&f, &r);
            const rink_body *body = body_of(f.displayed, r.entity);
            double speed = (body->at.x - last_x) * (double)frame_rates[i] / (PACE * RATE);
            tw_vec3 facing = tw_quat_rotate(body->tilt, (tw_vec3){1, 0, 0});
            assert_near(body->at.x, age * PACE, 0.001);
            assert_near(speed, 1, 0.15);
            assert_near(tw_angle_difference(body->heading, (float)age * spin), 0, 0.01);
            assert_near(tw_angle_difference(tw_atan2(facing.y, facing.x), body->heading), 0, 0.1);

            const rink_gauge *gauge = rink_gauge_get(f.displayed, r.entity);
            assert_near(gauge->depth, age, 1e-6);
            if (fabs(fmod(age, 100) - 50) < 45)
                assert_near(gauge->level, fmod(age, 100) * -10, 0.51);
        }
        fixture_end(&f);
    }
}

TEST(extrapolation_is_short_and_then_holds) {
    fixture f;
    runner r;
    start_runner(&f, &r, (fixture_desc){slow_link, .client.display.extrapolation_ms = 50});
    fixture_set_link(&f, NULL, &blackout);
    fixture_run(&f, 0.5);

    float last_known = body_of(tw_client_mirror(f.client), r.entity)->at.x;
    for (int i = 0; i < RATE; i++, fixture_frame(&f))
        assert_near(shown_x(&f, r.entity), last_known + 0.05 * RATE * PACE, 0.001);
    assert_true(stats_of(&f).frames_starved > RATE);

    fixture_set_link(&f, NULL, &slow_link);
    fixture_run(&f, 0.5);
    assert_near(shown_x(&f, r.entity), shown_age(&f, &r) * PACE, 0.001);
    fixture_end(&f);
}

TEST(a_wrong_guess_is_smoothed_away) {
    fixture f;
    runner r;
    start_runner(&f, &r, (fixture_desc){.link = slow_link});
    float most_ahead = 0;
    for (int frame = 0; frame < RATE; frame++) {
        fixture_set_link(&f, NULL, frame < 9 ? &blackout : &slow_link);
        r.leap -= PACE; /* it has stopped */
        float last_x = shown_x(&f, r.entity);
        fixture_frame(&f);
        assert_near(shown_x(&f, r.entity), last_x, 2 * PACE);
        most_ahead = fmaxf(most_ahead, shown_x(&f, r.entity) - body_of(f.world, r.entity)->at.x);
    }
    assert_true(most_ahead > 4 * PACE);
    assert_near(shown_x(&f, r.entity), body_of(f.world, r.entity)->at.x, 0.001);
    fixture_end(&f);
}

TEST(no_sample_lies_between_the_ends_of_a_teleport) {
    for (int lost = 0; lost < 12; lost++) {
        fixture f;
        runner r;
        start_runner(&f, &r, (fixture_desc){slow_link, .frame_rate = 500});
        r.leap = 3000;
        assert_ok(tw_entity_teleport(f.world, r.entity));

        /* Past 6, the snapshot of the teleport comes, and those that follow it are lost. */
        tw_tick first_lost = tw_world_tick(f.world) + (lost > 6 ? 2 : 1);
        for (int frame = 0; frame < 300; frame++) {
            bool dark = tw_world_tick(f.world) + 1 - first_lost < (tw_tick)lost;
            fixture_set_link(&f, NULL, dark ? &blackout : &slow_link);
            fixture_frame(&f);
            float x = shown_x(&f, r.entity);
            assert_between(x < r.leap ? x : x - r.leap, 50, 250);
        }
        assert_true(shown_x(&f, r.entity) > r.leap);
        fixture_end(&f);
    }
}

TEST(day_60_looks_the_same_as_day_0) {
    const uint64_t seconds = UINT64_C(60) * 24 * 60 * 60;
    fixture_desc early = {.link = rough_link, .frame_rate = 144, .start_tick = 1024};
    fixture_desc late = early;
    late.start_ns = seconds * TW_SECOND;
    late.start_tick += seconds * RATE;

    fixture a, f;
    runner ra, rb;
    start_runner(&a, &ra, early);
    start_runner(&f, &rb, late);
    for (int frame = 0; frame < 1500; frame++) {
        fixture_frame(&a);
        fixture_frame(&f);
        wander(&a);
        wander(&f);
        assert_near(shown_x(&f, rb.entity), shown_x(&a, ra.entity), 0);
        assert_near(shown_x(&f, f.skater), shown_x(&a, a.skater), 0);
        assert_int_equal(stats_of(&f).ticks_predicted, stats_of(&a).ticks_predicted);
    }
    fixture_end(&a);
    fixture_end(&f);
}

typedef struct observations {
    const fixture *fixture;
    uint32_t spawns, destroyed, left_view;
    double tick;
} observations;

static void note(void *user, const tw_observation *seen) {
    observations *s = user;
    assert_true(rink_body_has(seen->world, seen->entity));
    s->tick = stats_of(s->fixture).shown_tick;
    if (seen->what == TW_ON_SPAWN)
        s->spawns++;
    else
        ++*(seen->reason == TW_DESPAWN_LEFT_VIEW ? &s->left_view : &s->destroyed);
}

static void observe(const fixture *f, observations *s) {
    *s = (observations){.fixture = f};
    tw_observer_desc observer = {.on = TW_ON_SPAWN | TW_ON_DESPAWN, .call = note, .user = s};
    assert_ok(tw_observer_add(f->displayed, &observer, NULL));
}

TEST(spawns_despawns_and_events_come_when_their_tick_is_displayed) {
    const double frame = (double)RATE / 240;
    fixture f;
    observations s;
    fixture_start(&f, (fixture_desc){slow_link, .frame_rate = 240, .server.interest.radius = 500});
    observe(&f, &s);

    tw_entity doomed = spawn_body(f.world, START), leaver = spawn_body(f.world, START);
    assert_ok(rink_whistle_emit(f.world, (rink_whistle){7}, tw_to_everyone()));
    double tick = (double)tw_world_tick(f.world) + 1;
    uint32_t whistles = 0;
    for (int i = 0; i < 240; i++) {
        fixture_frame(&f);
        tw_event event;
        for (uint32_t cursor = 0; tw_event_next(f.displayed, 0, &cursor, &event); whistles++) {
            assert_int_equal(rink_whistle_from(&event)->number, 7);
            assert_between(stats_of(&f).shown_tick - tick, 0, frame * 1.1);
        }
    }
    assert_int_equal(whistles, 1);
    assert_int_equal(s.spawns, 2);
    assert_between(s.tick - tick, 0, frame * 1.1);

    assert_ok(tw_entity_destroy(f.world, doomed));
    tick = (double)tw_world_tick(f.world) + 1;
    fixture_run(&f, 1);
    assert_int_equal(s.destroyed, 1);
    assert_between(s.tick - tick, 0, frame * 1.1);

    body_of(f.world, leaver)->at.x += 2000;
    fixture_run(&f, 1);
    assert_int_equal(s.left_view, 1);

    f.stick.launch = true; /* a stand-in has its components when observers see it, too */
    fixture_run(&f, 0.05);
    assert_int_equal(s.spawns, 3);
    fixture_end(&f);
}

TEST(a_stall_leaves_no_ghost_and_local_entities_stay) {
    fixture f;
    fixture_start(&f, (fixture_desc){.link = slow_link});
    tw_entity doomed = spawn_body(f.world, START);
    tw_entity decoration = spawn_body(f.displayed, START);
    fixture_run(&f, 1);
    assert_true(tw_entity_exists(f.displayed, doomed));

    f.client_stalled = true;
    assert_ok(tw_entity_destroy(f.world, doomed));
    fixture_run(&f, 3);
    f.client_stalled = false;
    fixture_frame(&f);
    assert_false(tw_entity_exists(f.displayed, doomed));
    assert_true(tw_entity_exists(f.displayed, decoration));
    fixture_end(&f);
}

TEST(the_last_events_are_displayed_when_the_match_ends) {
    fixture f;
    fixture_start(&f, (fixture_desc){.link = slow_link, .client.display.extra_delay_ms = 300});
    assert_ok(rink_whistle_emit(f.world, (rink_whistle){9}, tw_to_everyone()));
    fixture_frame(&f);
    tw_server_close(f.server, NULL);

    uint32_t whistles = 0;
    for (int i = 0; i < RATE; i++) {
        fixture_frame(&f);
        whistles += tw_event_next(f.displayed, RINK_WHISTLE, &(uint32_t){0}, &(tw_event){0});
    }
    assert_int_equal(tw_client_get_state(f.client), TW_CLIENT_ENDED);
    assert_int_equal(whistles, 1);
    fixture_end(&f);
}

static void carry_children(const tw_step *step) {
    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {RINK_BODY}});
    while (tw_query_next(&q)) {
        const rink_body *parent =
            rink_body_get(step->world, tw_entity_parent(step->world, q.entity));
        if (parent) rink_body_of(&q)->at = parent->at;
    }
}

TEST(a_child_is_shown_in_its_parents_time) {
    fixture f;
    runner r;
    start_runner(&f, &r, (fixture_desc){.link = rough_link, .frame_rate = 144});
    tw_system_desc carry = {.name = "carry", .run = carry_children, .predicted = true};
    assert_ok(tw_schedule_add(f.schedule, &carry, NULL));

    /* Nobody owns the hat, but it rides on the predicted skater. */
    tw_entity hat = spawn_body(f.world, START);
    assert_ok(tw_entity_set_parent(f.world, hat, f.skater));
    fixture_run(&f, 1);
    f.stick.x = 1;
    for (int i = 0; i < 144; i++, fixture_frame(&f))
        assert_near(shown_x(&f, hat), shown_x(&f, f.skater), 0);
    assert_true(shown_x(&f, hat) > body_of(f.world, hat)->at.x + 20);

    /* Now the skater rides on the runner. */
    assert_ok(tw_entity_set_parent(f.world, f.skater, r.entity));
    fixture_run(&f, 1);
    for (int i = 0; i < 144; i++, fixture_frame(&f)) {
        assert_near(shown_x(&f, f.skater), shown_x(&f, r.entity), 0);
        assert_near(shown_x(&f, hat), shown_x(&f, r.entity), 0);
    }
    fixture_end(&f);
}

TEST(an_entity_stays_on_display_as_it_changes_hands) {
    fixture f;
    runner r;
    observations s;
    start_runner(&f, &r, (fixture_desc){.link = slow_link, .frame_rate = 144});
    observe(&f, &s);

    for (int turn = 0; turn < 4; turn++) {
        tw_player owner = turn % 2 ? 0 : tw_client_player(f.client);
        assert_ok(tw_entity_set_owner(f.world, r.entity, owner));
        fixture_run(&f, 1);
        assert_int_equal(tw_entity_exists(tw_client_predicted(f.client), r.entity), owner != 0);
        assert_int_equal(tw_entity_owner(f.displayed, r.entity), owner);

        /* The gauge is not `predicted`, so it glides in the past whoever owns it. */
        assert_near(rink_gauge_get(f.displayed, r.entity)->depth, shown_age(&f, &r), 1e-6);
    }
    assert_int_equal(s.spawns + s.destroyed + s.left_view, 0);
    fixture_end(&f);
}

TEST(a_list_blends_only_the_slots_that_both_ticks_use) {
    fixture f;
    fixture_start(&f, (fixture_desc){.frame_rate = 600});
    tw_entity entity = tw_entity_create(f.world);
    assert_ok(rink_gauge_set(f.world, entity, (rink_gauge){.marks = {3, {100, 100, 100}}}));
    fixture_run(&f, 0.2);
    assert_ok(rink_gauge_set(f.world, entity, (rink_gauge){.marks = {1, {200}}}));

    uint32_t between = 0;
    for (int i = 0; i < 100; i++, fixture_frame(&f)) {
        const rink_gauge *gauge = rink_gauge_get(f.displayed, entity);
        between += gauge->marks.items[0] > 100 && gauge->marks.items[0] < 200;
        assert_true(gauge->marks.count == 1 || gauge->marks.items[2] == 100);
        assert_int_not_equal(gauge->marks.count, 2);
    }
    assert_in_range(between, 8, 11);
    fixture_end(&f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(others_glide_at_any_frame_rate_and_turn_the_short_way),
        cmocka_unit_test(extrapolation_is_short_and_then_holds),
        cmocka_unit_test(a_wrong_guess_is_smoothed_away),
        cmocka_unit_test(no_sample_lies_between_the_ends_of_a_teleport),
        cmocka_unit_test(day_60_looks_the_same_as_day_0),
        cmocka_unit_test(spawns_despawns_and_events_come_when_their_tick_is_displayed),
        cmocka_unit_test(a_stall_leaves_no_ghost_and_local_entities_stay),
        cmocka_unit_test(the_last_events_are_displayed_when_the_match_ends),
        cmocka_unit_test(a_child_is_shown_in_its_parents_time),
        cmocka_unit_test(an_entity_stays_on_display_as_it_changes_hands),
        cmocka_unit_test(a_list_blends_only_the_slots_that_both_ticks_use),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
