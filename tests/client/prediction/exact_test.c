/* The wire's step does not steer the game, and prediction is exact all the same. */
#include "fixture.h"

enum { DRIFTERS = 120 };

/* Each of these is well under half a step in a tick. */
static void creep(const tw_step *step) {
    tw_query q = tw_step_query(step, &(tw_query_desc){.all = {RINK_BODY}, .none = {RINK_SKATES}});
    while (tw_query_next(&q)) {
        rink_body *body = rink_body_of(&q);
        body->at.x += 0.4f * step->dt;
        body->at.y += (10.01f - body->at.y) * step->dt;
        body->heading += 0.02f * step->dt;
        body->tilt = tw_quat_multiply(tw_quat_from_axis_angle((tw_vec3){0, 0, 1}, 0.01f * step->dt),
                                      body->tilt);
    }
}

static void start_creeping(fixture *f, fixture_desc desc) {
    fixture_start(f, desc);
    assert_ok(
        tw_schedule_add(f->schedule, &(tw_system_desc){"creep", creep, .predicted = true}, NULL));
}

static tw_entity spawn_own(fixture *f, tw_vec2 at) {
    tw_entity entity = spawn_body(f->world, at);
    assert_ok(tw_entity_set_owner(f->world, entity, tw_client_player(f->client)));
    return entity;
}

TEST(what_a_player_owns_moves_as_what_nobody_does) {
    static const uint32_t tick_rates[] = {20, 60, 1000};
    for (size_t i = 0; i < 3; i++) {
        fixture f;
        start_creeping(&f, (fixture_desc){.link.latency_ms = 40,
                                          .frame_rate = 60,
                                          .server.tick_rate = tick_rates[i]});
        tw_entity own = spawn_own(&f, (tw_vec2){1.001f, 9}),
                  other = spawn_body(f.world, (tw_vec2){1.001f, 9});
        fixture_run(&f, 3);

        const rink_body *body = body_of(f.world, own);
        assert_near(body->at.x, 2.2, 0.03);
        assert_near(body->heading, 0.06, 0.002);
        assert_near(body->tilt.z, 0.015, 0.001);
        assert_memory_equal(&body->at, &body_of(f.world, other)->at, sizeof body->at);
        assert_int_equal(stats_of(&f).corrections, 0);
        fixture_end(&f);
    }
}

TEST(a_shove_by_no_whole_step_is_one_correction) {
    fixture f;
    start_creeping(&f, (fixture_desc){.link = rough_link, .server.send_rate = 20});
    tw_entity own = spawn_own(&f, (tw_vec2){1, 9});
    for (uint64_t shoves = 1; shoves <= 20; shoves++) {
        fixture_run(&f, 0.5);
        body_of(f.world, own)->at.x += 1.2345f;
        fixture_run(&f, 0.5);
        assert_int_equal(stats_of(&f).corrections, shoves);
    }
    fixture_end(&f);
}

TEST(more_entities_than_fit_a_snapshot_become_exact_in_turn) {
    fixture f;
    start_creeping(&f, (fixture_desc){.link.latency_ms = 50});
    for (int i = 0; i < DRIFTERS; i++) spawn_own(&f, (tw_vec2){(float)i * 1.013f, 9});
    fixture_run(&f, 2);
    uint64_t rollbacks = stats_of(&f).rollbacks;
    fixture_run(&f, 2);
    assert_int_equal(stats_of(&f).rollbacks, rollbacks);
    fixture_end(&f);
}

static uint64_t bytes_in_a_second(fixture *f) {
    uint64_t bytes = tw_client_get_stats(f->client).bytes_received;
    fixture_run(f, 1);
    return tw_client_get_stats(f->client).bytes_received - bytes;
}

TEST(rest_between_two_steps_costs_nothing) {
    fixture f;
    fixture_start(&f, (fixture_desc){.link.latency_ms = 50});
    uint64_t on_a_step = bytes_in_a_second(&f);
    body_of(f.world, f.skater)->at.x += 0.01f;
    fixture_run(&f, 1);
    assert_near(body_of(tw_client_predicted(f.client), f.skater)->at.x, START.x + 0.01f, 0);
    assert_near((double)bytes_in_a_second(&f), (double)on_a_step, RATE);
    fixture_end(&f);
}

TEST(predicted_fields_stay_in_range) {
    fixture f;
    fixture_start(&f, (fixture_desc){0});
    tw_entity own = spawn_own(&f, (tw_vec2){-5, NAN});
    body_of(f.world, own)->heading = 7;
    body_of(f.world, own)->tilt = (tw_quat){0, 0, 0, 2};
    fixture_run(&f, 0.2);

    const tw_world *worlds[] = {f.world, tw_client_predicted(f.client)};
    for (size_t i = 0; i < 2; i++) {
        const rink_body *body = body_of(worlds[i], own);
        assert_true(body->at.x == 0 && body->at.y == 0 && body->tilt.w == 1);
        assert_near(body->heading, 7 - 2 * TW_PI, 1e-5);
    }
    fixture_end(&f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_a_player_owns_moves_as_what_nobody_does),
        cmocka_unit_test(a_shove_by_no_whole_step_is_one_correction),
        cmocka_unit_test(more_entities_than_fit_a_snapshot_become_exact_in_turn),
        cmocka_unit_test(rest_between_two_steps_costs_nothing),
        cmocka_unit_test(predicted_fields_stay_in_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
